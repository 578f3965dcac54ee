"""failures.py SCENARIO: fails in some way. A comment marks each line that a test expects."""
import ctypes
import json
import mmap
import os
import resource
import signal
import sys
import threading
import time

kept = []


def allow(mebibytes):
    with open("/proc/self/statm") as statm:
        limit = int(statm.read().split()[0]) * 4096 + (mebibytes << 20)
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def hoard():
    kept.append(mmap.mmap(-1, 1 << 20))  # at hoard


def borrow():
    mmap.mmap(-1, 1 << 20).close()


def serve(requests):
    for _ in range(requests):
        borrow()
        hoard()  # at serve


def größe():
    return bytearray(1 << 30)  # at too_large


def refused():
    allow(64)
    größe()  # at refused


def cleans_up():
    allow(64)
    try:
        größe()
    finally:
        time.sleep(2.5)


def parse():
    text = "[" + "1.5," * 4_000_000 + "1]"
    allow(16)
    kept.append(json.loads(text))  # at parse


def grow():
    while True:
        kept.append(b"x" * 100_000)


def decode(body):
    return len(json.loads(body))


def remember(user):
    kept.append({"user": user + 1000, "name": f"{user:040}", "notes": f"{user:0300}"})  # at remember


def leak(mebibytes=0):
    body = json.dumps([{"id": i, "text": "x" * 200} for i in range(6)])
    for user in range((mebibytes or 1 << 20) * 1500):
        decode(body)
        remember(user)


def leak_and_exit():
    leak(60)


def leak_to_limit():
    allow(80)
    leak()


def crash():
    ctypes.string_at(8)  # at crash


def in_thread():
    threading.Thread(target=crash).start()


def forked():
    if os.fork() == 0:
        crash()
    os.wait()


def through_c():
    sorted([1], key=lambda _: crash())  # at through_c


def killed():
    serve(50)
    os.kill(os.getpid(), signal.SIGKILL)


def attached():
    open("waiting", "w").close()
    while not os.path.exists("go"):
        time.sleep(0.02)
    killed()


def two_callers():
    serve(3000)
    for _ in range(1000):
        hoard()  # at second_caller
    os._exit(0)


def allocate(size):
    return mmap.mmap(-1, size)


def rare():
    for request in range(20000):
        block = allocate(4096)
        if request % 100 == 0:
            kept.append(block)
        if request == 15000:
            kept.append(allocate(1 << 30))  # at rare
    os._exit(0)


def array():
    import numpy

    allow(64)
    numpy.ones(1 << 28)  # at array


def exception():
    try:
        raise MemoryError
    except MemoryError:
        raise ValueError("the password is hunter2")


globals()[sys.argv[1]]()
