"""Small reads that follow on from each other: buffer them."""

from longpole._features.diagnose.buffering import buffering
from longpole._features.diagnose.calls import Op

_ADVICE = (
    "Read through a buffer of 1 MiB: setvbuf(file, buffer, _IOFBF, 1 << 20) in C, or "
    "open(path, 'rb', buffering=1 << 20) in Python."
)

REMEDY = buffering("small_reads", Op.READ, _ADVICE)
