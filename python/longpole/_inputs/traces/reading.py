"""Other tools' traces, converted to ours."""

from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._inputs.formats.strace_lines import USAGE
from longpole._inputs.identify import open_input


def convert(name: str, folder: Path) -> tuple[Caveat, ...]:
    """Saves the file ``name`` as a trace in ``folder``, and says what that lacks."""
    with open_input(name) as file:
        if not file.format.trace:
            raise InputError(
                f"{name} is not a trace. A trace is the folder that `longpole trace --out` names, "
                f"a Darshan DXT log, or the output of: {USAGE}"
            )
        draft, caveats = file.format.trace(file)
    draft.save(folder)
    return tuple(caveats)
