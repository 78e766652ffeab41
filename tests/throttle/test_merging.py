"""Runs that are written by hand, so that every time in them is known. Times are in milliseconds."""

import json

import longpole
import pytest
from longpole import _native
from replay.drafts import Draft

HOLD = {"Wait": {"key": 0, "origin": "Throttling"}}


@pytest.fixture
def run(tmp_path):
    """Each rank has its own host, and makes a call for each (start, end) or (start, released, end).

    Given ``waits``, it is visibly blocked on that from the end of each call to the start of the next.
    """

    def save(name, *ranks, uncertainty=0, waits=None):
        draft = Draft(tmp_path / name)
        draft.uncertainty = uncertainty
        for rank, calls in zip(draft.ranks(len(ranks), hosts=len(ranks)), ranks, strict=True):
            for number, (start, *released, end) in enumerate(calls):
                rank.act({"Blocked": {"on": waits}}, start) if waits else rank.until(start)
                if released:
                    rank.act(HOLD, released[0])
                rank.call(f"/d/{rank.id}.{number}", {"MakeDirectory": {"mode": 0o755}}, until=end)
        return draft.save()

    return save


def merged(base, *runs):
    options = {"method": "auto", "held_every_call": True, "anonymise": False}
    found = _native.merge_runs(base, list(runs), base.with_name("merged"), json.dumps(options))
    return json.loads(found), longpole.show(base.with_name("merged"))


def test_a_wait_that_the_first_run_contradicts_is_dropped(run):
    found, trace = merged(run("base", [(10, 20)], [(5, 8)]), run("held", [(10, 50, 60)], [(70, 73)]))
    assert (found["refuted"], trace.origins["throttling"]) == (1, 0)


def test_false_waits_within_the_clocks_doubt_make_no_cycle(run):
    _, trace = merged(
        run("base", [(10, 11)], [(10, 11)], uncertainty=100),
        run("first", [(10, 50, 51)], [(52, 53)], uncertainty=100),
        run("second", [(52, 53)], [(10, 50, 51)], uncertainty=100),
    )
    assert trace.origins["throttling"] == 0 and not trace.warnings


def test_computation_before_a_signal_stays_with_the_signaller(run):
    """Rank 0 computes for 30 and signals. Rank 1 spins, and then computes for 5."""
    _, trace = merged(
        run("base", [(0, 100), (140, 141)], [(0, 10), (135, 136)]),
        run("first", [(0, 200, 300), (340, 400, 401)], [(0, 10), (335, 336)]),
        run("second", [(0, 100), (140, 141)], [(0, 200, 210), (215, 300, 301)]),
    )
    second = next(rank for rank in trace.ranks if rank.name == "rank1")
    assert (second.compute_seconds, second.waiting_seconds) == pytest.approx((0.005, 0.120))


@pytest.mark.parametrize(("waits", "alone", "contended"), [("Thread", 101, 1), (None, 0, 1), (None, 101, 0)])
def test_turns_at_a_mutex_keep_the_first_order(run, waits, alone, contended):
    """Rank 1 waited if that was seen, or if it begins sooner while rank 0 is held. Otherwise it computed."""
    found, trace = merged(
        run("base", [(0, 100)], [(101, 200)], waits=waits),
        run("first", [(1, 300, 400)], [(alone, alone + 100)], waits=waits),
        run("second", [(0, 100)], [(101, 300, 400)], waits=waits),
    )
    assert found["contended"] == trace.origins["throttling"] == contended


@pytest.mark.parametrize(("first", "left_out"), [(500, 0.39), (100, 0)])
def test_a_slow_first_start_is_left_out(run, first, left_out):
    _, trace = merged(
        run("base", [(first, first + 10)], [(first + 5, first + 15)]),
        run("first", [(100, 200, 210)], [(105, 115)]),
        run("second", [(110, 120)], [(115, 200, 210)]),
    )
    assert [rank.compute_seconds for rank in trace.ranks] == pytest.approx(
        [first / 1000 - left_out, (first + 5) / 1000 - left_out]
    )


@pytest.mark.parametrize(("reaction", "is_suspect"), [(0.1, True), (20, False)])
def test_one_run_suspects_pauses_that_end_when_another_node_stops(run, reaction, is_suspect):
    turns = [(100 * turn + reaction, 100 * turn + 100) for turn in range(6)]
    warnings = longpole.show(run("base", turns[::2], turns[1::2])).warnings
    assert ["--throttle" in warning.advice for warning in warnings] == [True] * is_suspect
