"""deep.py DEPTH: maps and unmaps memory from that many calls down."""
import mmap
import sys


def descend(depth):
    if depth:
        return descend(depth - 1)
    for _ in range(50000):
        mmap.mmap(-1, 1 << 16).close()


descend(int(sys.argv[1]))
