"""Finds and reads the configuration."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._history.store import Store
from longpole._kernels import Custom
from longpole._monitor.config.checks import check_values
from longpole._monitor.config.duties import Duty, absolute, custom_kernels, duties_of
from longpole._monitor.config.mistakes import Mistake, check_shape, place_of
from longpole._monitor.config.schema import VERSION, Config

VARIABLE = "LONGPOLE_CONFIG"


@dataclass(frozen=True)
class Settings:
    """A configuration that has been checked."""

    path: Path
    exists: bool
    config: Config
    custom: dict[str, Custom]
    """With absolute paths."""
    duties: tuple[Duty, ...]

    def store(self, given: StrPath | None) -> Store:
        if given is None and self.config.store and not os.environ.get("LONGPOLE_STORE"):
            given = absolute(os.path.expandvars(self.config.store), self.path.parent)
        return Store(given)


def config_path(given: StrPath | None) -> Path:
    """Never a file in the working directory unless it is named, since it may hold commands to run."""
    home = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config")
    return Path(given or os.environ.get(VARIABLE) or home / "longpole/config.toml").expanduser().absolute()


def read_settings(given: StrPath | None) -> Settings:
    """An absent file is an empty configuration, unless it was named."""
    path = config_path(given)
    if not (given or os.environ.get(VARIABLE) or path.exists()):
        return Settings(path, False, Config(), {}, ())
    document = _document(path)
    try:
        _check_version(document)
        check_shape(document, msgspec.inspect.type_info(Config))
        config = msgspec.convert(document, Config)
        check_values(config)
        custom = custom_kernels(config, path.parent)
        return Settings(path, True, config, custom, tuple(duties_of(config, custom, path.parent)))
    except Mistake as mistake:
        raise InputError(f"{path}, {place_of(mistake.key, document)}: {mistake}") from None


def _document(path: Path) -> dict[str, Any]:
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


def _check_version(document: dict[str, Any]) -> None:
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise Mistake(("version",), f"this release reads only up to version {VERSION}. Upgrade longpole.")
    if version != VERSION:
        raise Mistake(("version",), f"the file must begin with: version = {VERSION}")
