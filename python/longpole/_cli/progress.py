"""What the commands that start workers share: a progress bar, and the end of a run cut short."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from longpole._base.units import format_size
from longpole._cli.output import print_warnings
from longpole._features.probe.result import ProbeError, ProbeInterrupted, Progress
from longpole._worker.choice import OneOfMany


@contextmanager
def probe_progress(label: str) -> Iterator[Callable[[Progress], None]]:
    """The ``progress`` argument of a probe.

    If the probe ends early its warnings are printed.
    """
    try:
        with progress_bar(label) as show:
            yield lambda state: show(
                state.fraction, f"{state.n:,} requests, {format_size(state.bytes_moved)}"
            )
    except (ProbeError, ProbeInterrupted) as error:
        print_warnings(error.result.warnings)
        raise


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[..., None]]:
    """On stderr, if that is a terminal. It gives a function of the share that is done, and of some counts."""
    try:
        with _bar(label) if sys.stderr.isatty() else nullcontext(lambda *_: None) as show:
            yield show
    except OneOfMany as error:
        if error.rank == 0:
            raise
        sys.exit(0)  # After a failure here, the launcher would kill rank 0 before it has said why.


@contextmanager
def _bar(label: str) -> Iterator[Callable[..., None]]:
    from rich import progress
    from rich.console import Console

    # Drawing takes processor time from the requests that are being timed, so it is rare.
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(compact=True),
        progress.TextColumn("{task.fields[counts]}"),
        console=Console(stderr=True),
        refresh_per_second=4,
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(label, total=1.0, counts="")
        yield lambda share, counts="": bar.update(task, completed=share, counts=counts)
