"""A job that dies early leaves a file that no reader knows, beside the outputs of its siblings."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timezone
from pathlib import Path

from longpole._base.runs import Run
from longpole._inputs.runs.result import Reading


def blank_outputs(unknown: Sequence[str], readings: Sequence[Reading]) -> Iterator[Run]:
    """A run for each unknown file whose name differs only in its numbers from one that was read."""
    known = {_form(run.source): run for reading in readings for run in reading.runs[:1] if run.source}
    for path in unknown:
        if sibling := known.get(_form(path)):
            written = datetime.fromtimestamp(Path(path).stat().st_mtime, timezone.utc)
            yield Run(sibling.tool, "ok", (), sibling.subject, written, source=path)


def _form(path: str) -> str:
    return re.sub(r"\d+", "0", path)
