"""Where the store is when none is named. Every command finds it alike."""

import os
from pathlib import Path

from longpole._base.config_file import config_path, read_document
from longpole._base.errors import InputError
from longpole._base.files import StrPath


def default_path(config: StrPath | None = None) -> Path:
    if named := os.environ.get("LONGPOLE_STORE") or _configured(config_path(config)):
        return Path(named)
    data_home = Path(os.environ.get("XDG_DATA_HOME", ""))
    return (data_home if data_home.is_absolute() else Path.home() / ".local/share") / "longpole/store"


def _configured(config: Path) -> str | None:
    """The other keys are not checked: a slip in a schedule must not lock anyone out of the history."""
    named = read_document(config).get("store", "") if config.is_file() else ""
    if not isinstance(named, str):
        raise InputError(f'{config}, store: write it like store = "/projects/ours/longpole".')
    expanded = os.path.expandvars(named)
    if expanded.startswith("$"):
        variable = Path(expanded).parts[0]
        raise InputError(f"{config}, store: {variable} is not set, as under cron. Write out the whole path.")
    return os.path.normpath(config.parent / Path(expanded).expanduser()) if named else None
