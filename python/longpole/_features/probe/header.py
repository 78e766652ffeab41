"""The settings that a sample file records of its run."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from longpole._features.probe.options import ParsedOptions, Step
from longpole._features.probe.result import Limits
from longpole._process.launcher import Launcher
from longpole._worker.directory_jobs import Survey
from longpole._worker.ranks import World

_OF_STEPS = ("size", "concurrency", "api", "cache", "stripe_count", "stripe_size")


def describe_run(
    cycle: Sequence[Step], options: ParsedOptions, survey: Survey, limits: Limits, bypass: str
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
        "memory": str(survey.available_memory or ""),
        "op": _listing(step.label for step in cycle),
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
