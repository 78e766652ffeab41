"""Finds the configuration and reads its TOML. What its keys mean is up to those who use them."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec

from longpole._base.errors import InputError
from longpole._base.files import StrPath

VARIABLE = "LONGPOLE_CONFIG"


def config_path(given: StrPath | None) -> Path:
    """Never a file in the working directory unless it is named, since it may hold commands to run."""
    home = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config")
    return Path(given or os.environ.get(VARIABLE) or home / "longpole/config.toml").expanduser().absolute()


def read_document(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        advice = " Write one with: longpole init" if isinstance(error, FileNotFoundError) else ""
        raise InputError(f"cannot read the configuration {path}: {error.strerror}.{advice}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8, as TOML must be. Save it in that encoding.") from None
    try:
        return dict(msgspec.toml.decode(text))
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.{_hint(str(error), text)}") from None


def _hint(error: str, text: str) -> str:
    if not (found := re.search(r"at line (\d+)", error)):
        return " Close every quote and bracket."
    line = text.split("\n")[int(found[1]) - 1].strip()
    if "\\" in line:
        fix = "Put text that has backslashes in single quotes."
    elif "overwrite" in error or "twice" in error:
        fix = "Give each key once, and each kernel its own [[kernel]] line."
    else:
        fix = 'Write each line like key = "text", with straight quotes.'
    return f" The line is: {line}\n{fix}"
