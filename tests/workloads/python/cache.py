"""Leaks small objects, among ten times as many that it frees."""
import json

profiles = {}

def decode(body):
    return len(json.loads(body))

def remember(user):
    profiles[user] = {"name": f"{user:040}", "notes": f"{user:0300}"}

def serve():
    body = json.dumps([{"id": i, "text": "x" * 200} for i in range(8)])
    for user in range(10**9):
        decode(body)
        remember(user)

serve()
