"""Looking after a store: parsing its raw outputs again, and packing it."""

from collections.abc import Iterable
from dataclasses import dataclass

from longpole._base.errors import LongpoleError
from longpole._base.results import Caveat, Result
from longpole._base.runs import OUTPUT, Run
from longpole._features.runs.reparse import parse_again
from longpole._features.runs.run import Runs
from longpole._store import Store


@dataclass(frozen=True)
class Packed(Result):
    files_saved: int
    warnings: tuple[Caveat, ...]


def pack(store: Store) -> Packed:
    saved, warnings = store.pack()
    return Packed(saved, tuple(warnings))


def reparse(store: Store, runs: Iterable[Run]) -> Runs:
    """Gives the runs that today's readers see differently."""
    revised, warnings = [], store.warnings
    for run in runs:
        if run.id and OUTPUT in store.files(run.id):
            try:
                fresh = parse_again(run, store.read(run.id, OUTPUT))
            except LongpoleError as error:
                warnings.append(Caveat("not_parsed", f"run {run.id} stays as it was: {error}"))
                continue
            if fresh != run:
                revised.append(fresh)
    store.revise(*revised)
    return Runs(tuple(revised), tuple(warnings), store)
