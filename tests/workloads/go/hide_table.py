"""hide_table.py FROM TO: copies a Go program, with the section that describes its table cut to one word."""
import os
import struct
import sys

data = bytearray(open(sys.argv[1], "rb").read())
(start,) = struct.unpack_from("<Q", data, 0x28)
size, count, names_number = struct.unpack_from("<3H", data, 0x3A)
(names,) = struct.unpack_from("<Q", data, start + names_number * size + 24)
for header in range(start, start + count * size, size):
    if data.startswith(b".noptrdata\0", names + struct.unpack_from("<I", data, header)[0]):
        struct.pack_into("<Q", data, header + 32, 8)
with open(sys.argv[2], "wb") as copy:
    copy.write(data)
os.chmod(sys.argv[2], 0o755)
