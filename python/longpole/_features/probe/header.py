"""The text in a sample file. Whatever things are named, it stays one table of harmless text."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from urllib.parse import quote_from_bytes

from longpole._base.sample_file import COLUMNS, SIGNATURE, VERSION
from longpole._features.probe.options import Options, Step
from longpole._features.probe.result import Limits
from longpole._features.probe.survey import Survey
from longpole._process import Launcher
from longpole._worker import World

_OF_STEPS = ("op", "size", "concurrency", "api", "cache", "stripe_count", "stripe_size")

# What starts a formula, where a spreadsheet may start a cell: some split at semicolons too.
_FORMULA = re.compile(r"""((?:^|[,;])[\s"'\\]*)([=+@-])""")
_UNSAFE_IN_CELL = re.compile("[#%\\\\\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]")


def describe_run(
    cycle: Sequence[Step], options: Options, survey: Survey, limits: Limits, bypass: str
) -> dict[str, str]:
    place, data = survey.targets[0], [step for step in cycle if step.moves_data]
    lives = _listing(options.file_life(step) for step in data or cycle)
    settings = {
        "longpole": survey.version,
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
        "host": survey.host,
        "kernel": survey.kernel,
        "directory": survey.places[0].path,
        "filesystem": place.mount.filesystem,
        "mount_point": place.mount.point,
        "mount_source": place.mount.source,
        "mount_options": place.mount.options,
        **{name: _listing(getattr(step, name) for step in cycle) for name in _OF_STEPS},
        "bypass": bypass,
        "files": lives if any(step.habit for step in data) else options.files or lives,
        "sharing": "shared" if options.shared_file else "per-rank",
        "hints": " ".join(f"{key}={value}" for key, value in options.hints),
        "pattern": "back-to-back" if options.back_to_back else "rounds",
        "rounds": str(limits.rounds or ""),
        "interval": f"{options.interval:.9g}",
        "duration": f"{limits.duration:.9g}",
        "max_bytes": str(limits.max_bytes),
        "max_written": str(limits.max_written),
        "timeout": f"{limits.timeout:.9g}",
    }
    for index, target in enumerate(survey.places[1:]):
        mount = target.mount
        settings[f"target_{index}"] = f"{target.path} ({mount.filesystem}, {mount.source}, {mount.options})"
    return settings


def describe_ranks(launcher: Launcher | None, world: World | None) -> dict[str, str]:
    if not world:
        return {"launcher": "local", "reads_from": "same host"}
    return {
        "launcher": str(launcher),
        "reads_from": "other host" if len(world.hosts) > 1 else "same host",
        "mpi": world.library.version,
        "mpi_library": world.library.path,
        "ranks": str(len(world.ranks)),
        "hosts": str(len(world.hosts)),
    }


def _listing(values: Iterable[object]) -> str:
    return ",".join(dict.fromkeys(str(value) for value in values if value is not None))


def header_text(settings: Mapping[str, str]) -> str:
    lines = [f"# {key}: {_json_string(value)}" for key, value in settings.items()]
    return "\n".join([f"{SIGNATURE} {VERSION}", *lines, ",".join(COLUMNS), ""])


def _json_string(text: str) -> str:
    return _FORMULA.sub(lambda match: f"{match[1]}\\u{ord(match[2]):04x}", json.dumps(text))


def cell(name: str) -> str:
    """``name`` as a CSV cell, from which ``urllib.parse.unquote`` gets it back."""
    text = _UNSAFE_IN_CELL.sub(lambda match: _percent(match[0]), name)
    text = "%2A" if text == "*" else text  # A bare star is the target of a request that went to several.
    text = _FORMULA.sub(lambda match: f"{match[1]}%{ord(match[2]):02X}", text)
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


def _percent(character: str) -> str:
    return quote_from_bytes(character.encode(errors="surrogateescape"))
