"""Small writes that follow on from each other: buffer them."""

from longpole._features.diagnose.buffering import buffering
from longpole._features.diagnose.calls import Op

_ADVICE = (
    "Collect them in a buffer of 1 MiB, and do not flush it after each record: setvbuf(file, buffer, _IOFBF, "
    "1 << 20) in C, or open(path, 'wb', buffering=1 << 20) in Python."
)

REMEDY = buffering("small_writes", Op.WRITE, _ADVICE)
