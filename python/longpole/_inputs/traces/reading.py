"""Other tools' traces, converted to ours."""

from pathlib import Path

from longpole._base.results import Caveat
from longpole._inputs.formats import darshan_log, darshan_trace, strace
from longpole._inputs.source import open_source


def convert(name: str, folder: Path) -> tuple[Caveat, ...]:
    """Saves the file ``name`` as a trace in ``folder``, and says what that lacks."""
    with open_source(name) as source:
        draft, caveats = (darshan_trace if darshan_log.recognises(source.start) else strace).read(source)
    draft.save(folder)
    return tuple(caveats)
