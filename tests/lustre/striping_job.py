"""A job whose files get their layouts in every way. It reads `input`, and writes in `inheriting`."""

import fcntl
import os
import struct
import subprocess
import time
from pathlib import Path

KIB = 2**10
O_LOV_DELAY_CREATE = os.O_NOCTTY | os.O_ASYNC
LL_IOC_LOV_SETSTRIPE = 0x4008669A


def write(name, size, count):
    Path(name).touch()  # A file that is created with O_APPEND gets one stripe, whatever its directory says.
    with Path(name).open("ab", buffering=0) as file:
        for _ in range(count):
            file.write(bytes(size))


def set_stripes(name, options):
    subprocess.run(["lfs", "setstripe", *options.split(), name], check=True)


Path("input").read_bytes()
for number in range(4):
    write(f"inheriting/small-{number}", 4 * KIB, 4)

set_stripes("by-lfs", "-c 4 -S 64K")
write("by-lfs", 256 * KIB, 4)

# As ROMIO applies the hints striping_factor and striping_unit.
file = os.open("by-ioctl", os.O_CREAT | os.O_WRONLY | O_LOV_DELAY_CREATE)
fcntl.ioctl(file, LL_IOC_LOV_SETSTRIPE, struct.pack("=II16xIHh", 0x0BD10BD0, 1, 128 * KIB, 3, -1))
os.write(file, bytes(256 * KIB))
os.close(file)

set_stripes("unfinished", "-E 1M -c 1 -S 1M -E eof -c 2 -S 1M")
Path("unfinished").rename("progressive")
write("progressive", 256 * KIB, 1)

Path("folder").mkdir()
set_stripes("folder", "-E 1G -z 64M -c 2 -S 1M -E eof -z 128M -c 4 -S 4M")
write("folder/extending", 256 * KIB, 1)

set_stripes("removed", "-C 3 -S 256K")
write("removed", 256 * KIB, 1)
time.sleep(2)
Path("removed").unlink()
