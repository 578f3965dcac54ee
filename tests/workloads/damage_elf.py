"""damage_elf.py FILE HOW SECTION...: spoils sections of a 64-bit program, and leaves it able to run."""
import os
import random
import struct
import sys
import zlib

HEADER = struct.Struct("<IIQQQQIIQQ")
NAME, FLAGS, OFFSET, SIZE = 0, 2, 4, 5
SHF_COMPRESSED = 0x800
MIB = 1 << 20


def noise(file, section):
    file.seek(section[OFFSET])
    file.write(random.Random(1).randbytes(section[SIZE]))


def unended(file, section):
    file.seek(section[OFFSET])
    file.write(b"A" * section[SIZE])


def sparse(file, section):
    section[OFFSET], section[SIZE] = 16 * MIB, 24 << 35
    file.truncate(section[OFFSET] + section[SIZE])


def bomb(file, section):
    """3 GiB of zeros. After a full flush each piece stands alone, so one can be repeated."""
    mibs, packer = 3072, zlib.compressobj(9)
    first, piece = (packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    adler = struct.pack(">HH", mibs * MIB % 65521, 1)
    data = struct.pack("<IIQQ", 1, 0, mibs * MIB, 1) + first + piece * (mibs - 1) + packer.flush()[:-4] + adler
    section[FLAGS] |= SHF_COMPRESSED
    section[OFFSET], section[SIZE] = file.seek(-file.seek(0, os.SEEK_END) % 8, os.SEEK_END), len(data)
    file.write(data)


path, how, *wanted = sys.argv[1:]
with open(path, "r+b") as elf:
    image = elf.read()
    table, count, names_index = struct.unpack_from("<Q12xHH", image, 40)
    sections = [list(HEADER.unpack_from(image, table + i * HEADER.size)) for i in range(count)]
    names = image[sections[names_index][OFFSET]:]
    numbers = {names[s[NAME]:].split(b"\0")[0].decode(): i for i, s in enumerate(sections)}
    for number in (numbers[name] for name in wanted):
        {"noise": noise, "unended": unended, "sparse": sparse, "bomb": bomb}[how](elf, sections[number])
        elf.seek(table + number * HEADER.size)
        elf.write(HEADER.pack(*sections[number]))
