"""Other tools' traces, converted to ours."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._inputs.darshan.counters import Counters, counters_of
from longpole._inputs.darshan.loading import load
from longpole._inputs.darshan.log import LAYERS
from longpole._inputs.format import Input
from longpole._inputs.formats import darshan, dftracer
from longpole._inputs.formats.strace_lines import USAGE
from longpole._inputs.identify import open_input


def _opened(paths: Sequence[Path]) -> Iterator[Input]:
    for path in paths:
        with open_input(str(path)) as file:
            yield file


def logged_counters(name: str) -> Counters | None:
    """None for any other file, and for the text of a DXT trace."""
    with open_input(name) as file:
        if file.format not in (darshan.FORMAT, darshan.TEXT):
            return None
        log = load(file, traced=False)
        is_only_traced = log.is_text and not log.modules & set(LAYERS)
        return None if is_only_traced else counters_of(name, log, file.warnings)


def convert(name: str, folder: Path, parts: Sequence[Path] = ()) -> tuple[Caveat, ...]:
    """Saves the file ``name`` as a trace in ``folder``, and says what that lacks.

    With ``parts``, it is a folder of DFTracer's files.
    """
    if parts:
        draft, caveats = dftracer.read(name, _opened(parts))
        draft.save(folder)
        return tuple(caveats)
    with open_input(name) as file:
        if not file.format.trace:
            raise InputError(
                f"{name} is not a trace. A trace is the folder that `longpole trace --out` names, "
                f"a Darshan DXT log, DFTracer's files, or the output of: {USAGE}"
            )
        draft, caveats = file.format.trace(file)
    draft.save(folder)
    return tuple(caveats)
