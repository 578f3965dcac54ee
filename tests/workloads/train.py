"""train.py SCENARIO: a training job on the lab's first played card, which fails in PyTorch's words."""
import ctypes
import os
import signal
import sys
import traceback

MIB = 1 << 20
cuda = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "played", "libcuda.so.1"))
cuda.cuda_malloc.restype = ctypes.c_void_p
OutOfMemoryError = type("OutOfMemoryError", (RuntimeError,), {"__module__": "torch"})
MESSAGE = (
    "CUDA out of memory. Tried to allocate 512.00 MiB. GPU 0 has a total capacity of 8.00 GiB of which 256.00 MiB is"
    " free. Including non-PyTorch memory, this process has 7.75 GiB memory in use. Of the allocated memory 7.00 GiB is"
    " allocated by PyTorch, and {} is reserved by PyTorch but unallocated. If reserved but unallocated memory is large"
    " try setting PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True to avoid fragmentation.  See documentation for Memory"
    " Management  (https://pytorch.org/docs/stable/notes/cuda.html#environment-variables)"
)


def empty(mebibytes):
    if not cuda.cuda_malloc(ctypes.c_size_t(mebibytes * MIB)):
        raise OutOfMemoryError(MESSAGE.format("2.50 GiB" if scenario == "fragmented" else "12.00 MiB"))


def load_model(mebibytes):
    empty(mebibytes)


def keep_activations():
    while True:
        empty(512)


def report_as_rank(*error):
    sys.stderr.write("".join(f"[rank0]: {line}\n" for line in "".join(traceback.format_exception(*error)).splitlines()))
    sys.stderr.write("[rank0]:[W ProcessGroupNCCL.cpp:1250] Warning: the process group was not destroyed\n")


scenario = sys.argv[1]
cuda.cuda_set_device(0)
load_model(6144 if scenario == "notebook" else 1024)
if scenario == "notebook":
    open("holding", "w").close()
    signal.pause()
if scenario == "rank":
    sys.excepthook = report_as_rank
try:
    keep_activations()
except OutOfMemoryError:
    if scenario not in ("copes", "other_error"):
        raise
    traceback.print_exc()
if scenario == "other_error":
    open("no such checkpoint")
