"""Judging the subjects of a store, each only when something that bears on it has changed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from longpole._base.errors import LongpoleError
from longpole._base.runs import Subject
from longpole._features.watch.decisions import Decisions, Period
from longpole._features.watch.judge import judge
from longpole._features.watch.marks import Mark, Span
from longpole._features.watch.options import Rules
from longpole._features.watch.series import Judgement
from longpole._store import Listing, Selection, Store

ACCEPTANCE, REGION, RETIREMENT = "acceptance", "region", "retirement"
REGION_VERSION = 1


def judge_store(store: Store, selection: Selection, rules: Rules) -> Iterator[Judgement]:
    decisions, subjects = _decisions(store), len(store.subjects())
    for listing in store.subjects(selection):
        judgement = _judged(store, listing, selection, rules, decisions, subjects)
        if judgement.runs:
            yield judgement


def _judged(
    store: Store,
    listing: Listing,
    selection: Selection,
    rules: Rules,
    decisions: Mapping[Subject, Decisions],
    subjects: int,
) -> Judgement:
    decided = decisions.get(listing.subject, Decisions())
    # A power of two, so that a new subject seldom outdates the judgement of the others.
    subjects = 1 << (subjects - 1).bit_length()

    def compute() -> Judgement:
        return judge(store.history(listing.subject, selection), rules, decided, subjects)

    if not selection.takes_whole_subjects:
        return compute()
    return store.cached(f"watch {listing.key} {rules}", f"{listing.revision} {subjects} {decided}", compute)


def _decisions(store: Store) -> dict[Subject, Decisions]:
    acceptances: dict[Subject, list[tuple[Span, bool]]] = defaultdict(list)
    for record in store.records(ACCEPTANCE):
        for span in Mark.from_data(record.data["mark"]).spans:
            acceptances[span.subject].append((span, record.data["accepted"]))
    periods: dict[Subject, list[Period]] = defaultdict(list)
    for record in store.records(REGION):
        for subject in record.data["subjects"]:
            periods[Subject(**subject)].append(_period(record.data))
    subjects = {*acceptances, *periods}
    return {subject: Decisions(tuple(acceptances[subject]), tuple(periods[subject])) for subject in subjects}


def retirements(store: Store) -> dict[Subject, float]:
    return {Subject(**record.data["subject"]): record.data["last"] for record in store.records(RETIREMENT)}


def _period(data: Mapping[str, Any]) -> Period:
    if data["version"] > REGION_VERSION:
        raise LongpoleError("the store holds a control region in a newer format. Upgrade longpole.")
    return Period(tuple(data["metrics"]), data["since"], data["until"])
