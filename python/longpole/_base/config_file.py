"""Finds the configuration and reads its TOML. What its keys mean is up to those who use them."""

import os
import re
import shlex
from pathlib import Path
from typing import Any

import msgspec

from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.ownership import has_trusted_owner, others_can_write

VARIABLE = "LONGPOLE_CONFIG"


def config_path(given: StrPath | None) -> Path:
    """Never a file in the working directory unless it is named, since it may hold commands to run."""
    home = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config")
    return Path(given or os.environ.get(VARIABLE) or home / "longpole/config.toml").expanduser().absolute()


def read_document(path: Path, to_run: bool = False) -> dict[str, Any]:
    """``to_run`` refuses a file that another user could have changed."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            if to_run:
                _check_owner(path, os.fstat(file.fileno()))
            text = file.read()
    except OSError as error:
        advice = " Write one with: longpole init" if isinstance(error, FileNotFoundError) else ""
        raise InputError(f"cannot read the configuration {path}: {error.strerror}.{advice}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8, as TOML must be. Save it in that encoding.") from None
    try:
        return dict(msgspec.toml.decode(text))
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.{_hint(str(error), text)}") from None


def _check_owner(path: Path, opened: os.stat_result) -> None:
    danger = "and its commands would run as you"
    if not (has_trusted_owner(opened) and has_trusted_owner(path.lstat())):
        raise InputError(f"{path} belongs to another user, {danger}. Read it, and use a copy of your own.")
    if others_can_write(path, opened):
        fix = f"chmod go-w {shlex.quote(str(path))}"
        raise InputError(f"other users can write to {path}, {danger}. Check it, and then: {fix}")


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
