"""Finds and reads the configuration."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longpole._base.config_file import VARIABLE, config_path, read_document
from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._features.kernels.request import Custom
from longpole._features.monitor.config.checks import check_values
from longpole._features.monitor.config.errors import ConfigError, converted, place_of
from longpole._features.monitor.config.scheduled_runs import ScheduledRun, custom_kernels, scheduled_runs_of
from longpole._features.monitor.config.schema import VERSION, Config
from longpole._store import default_path


@dataclass(frozen=True)
class Settings:
    """A configuration that has been checked."""

    path: Path
    exists: bool
    config: Config
    custom: dict[str, Custom]
    """With absolute paths."""
    scheduled_runs: tuple[ScheduledRun, ...]

    def store_path(self, given: StrPath | None) -> Path:
        return Path(given or default_path(self.path)).expanduser().absolute()


def read_settings(given: StrPath | None) -> Settings:
    """An absent file is an empty configuration, unless it was named."""
    path = config_path(given)
    if not (given or os.environ.get(VARIABLE) or path.exists()):
        return Settings(path, False, Config(), {}, ())
    document = read_document(path, to_run=True)
    try:
        _check_version(document)
        config = converted(document, Config)
        check_values(config)
        custom = custom_kernels(config, path.parent)
        return Settings(path, True, config, custom, tuple(scheduled_runs_of(config, custom, path.parent)))
    except ConfigError as mistake:
        raise InputError(f"{path}, {place_of(mistake.key, document)}: {mistake}") from None


def _check_version(document: dict[str, Any]) -> None:
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ConfigError(("version",), f"this release reads only up to version {VERSION}. Upgrade longpole.")
    if version != VERSION:
        raise ConfigError(("version",), f"the file must begin with: version = {VERSION}")
