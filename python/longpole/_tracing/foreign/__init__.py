"""Other tools' traces, converted to ours."""

from pathlib import Path

from longpole._base.results import Caveat
from longpole._formats import darshan_log
from longpole._formats.source import open_source
from longpole._tracing.foreign import darshan, strace


def convert(name: str, folder: Path) -> tuple[Caveat, ...]:
    """Saves the file ``name`` as a trace in ``folder``, and says what that lacks."""
    with open_source(name) as source:
        draft, caveats = (darshan if darshan_log.recognises(source.start) else strace).read(source)
    draft.save(folder)
    return tuple(caveats)
