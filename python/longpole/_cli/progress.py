"""What every command that probes shares: a progress bar, and the end of a run cut short."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from longpole._base.units import format_size
from longpole._cli.output import print_warnings
from longpole._features.probe import ProbeError, ProbeInterrupted, Progress
from longpole._worker.choice import OneOfMany


@contextmanager
def probe_progress(label: str) -> Iterator[Callable[[Progress], None] | None]:
    """The ``progress`` argument of a probe: a bar on stderr if that is a terminal, and otherwise None.

    If the probe ends early its warnings are printed.
    """
    try:
        if sys.stderr.isatty():
            with _bar(label) as update:
                yield update
        else:
            yield None
    except OneOfMany as error:
        if error.rank == 0:
            raise
        sys.exit(0)  # After a failure here, the launcher would kill rank 0 before it has said why.
    except (ProbeError, ProbeInterrupted) as error:
        print_warnings(error.result.warnings)
        raise


@contextmanager
def _bar(label: str) -> Iterator[Callable[[Progress], None]]:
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

        def update(state: Progress) -> None:
            counts = f"{state.n:,} requests, {format_size(state.bytes_moved)}"
            bar.update(task, completed=state.fraction, counts=counts)

        yield update
