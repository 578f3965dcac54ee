"""Encodes and decodes JSON, and so maps and unmaps arenas all the time."""
import json

for _ in range(4):
    json.loads(json.dumps([{"id": i, "name": str(i), "tags": [i] * 5} for i in range(100000)]))
