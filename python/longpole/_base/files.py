"""Writing a file so that a failure leaves the old one whole."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from longpole._base.errors import InputError, LongpoleError

StrPath = str | os.PathLike[str]


def check_destination(path: StrPath, inputs: Iterable[StrPath] = ()) -> Path:
    """Refuses a place that cannot be written, or that is one of the ``inputs``, before any work is done."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a directory. Name a file in it.")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no directory {path.parent}.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied.")
    if path.is_file() and any(Path(other).exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} holds samples, and would be overwritten. Choose another name.")
    return path


def write_whole(path: StrPath, text: str, inputs: Iterable[StrPath] = ()) -> Path:
    path = check_destination(path, inputs)
    content = text.encode(errors="replace")
    final = path.resolve()
    partial = final.with_name(f".longpole-{secrets.token_hex(6)}.part")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # a device or a pipe cannot be replaced
        else:
            partial.write_bytes(content)
            partial.replace(final)
    except OSError as error:
        raise LongpoleError(f"cannot write {path}: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)
    return path
