"""Regressions, what coincides with them, and what people decide about them."""

import longpole
import numpy as np
import pytest
from longpole._features.watch import stored
from longpole._features.watch.marks import Mark
from longpole._features.watch.run import watch_store
from longpole._store import Store

FAILED = np.nan


def states(site, **options):
    return [(event.state, event.members[0].index) for event in site.watch(**options).events]


def test_a_regression_is_open_until_it_has_recovered_in_full(site):
    ids = site.add(site.levels((100, 30), (50, 20)))
    (event,) = site.watch().events
    assert (event.state, event.kind, event.run, event.time) == ("open", "step", ids[30], site.day(30))
    assert event.members[0].interval.low < -50 < event.members[0].interval.high

    site.add(site.levels((90, 20)))
    assert states(site) == [("open", 30), ("noted", 50)]
    site.add(site.levels((100, 20)))
    assert states(site) == [("noted", 70), ("noted", 50), ("recovered", 30)]
    assert site.watch().series[0].changes[0].recovered.index == 70


def test_an_improvement_a_tiny_worsening_and_an_unknown_direction_are_no_regression(site):
    values = site.levels((100, 30), (80, 30))
    site.add(values, "time", better="smaller")
    site.add(values + 10_000, "tiny")
    site.add(values, "count", better=None)
    result = site.watch()
    assert sorted(event.verdict for event in result.events) == ["better", "changed", "worse"]
    assert (result.regressions, [one.code for one in result.warnings]) == (0, ["unknown_direction", "stale"])
    assert site.watch(min_change=0.1).regressions == site.watch(better="larger").regressions == 1


def test_what_moves_together_on_one_resource_is_one_event(site):
    for kernel, resource, day in [
        ("a", "alpha", 40),
        ("b", "alpha", 40),
        ("c", "alpha", 20),
        ("d", "beta", 40),
    ]:
        site.add({f"m{n}": site.levels((100, day), (70, 60 - day)) for n in range(25)}, kernel, resource)
    events = [event for event in site.watch().events if event.state == "open"]
    kernels = [("".join(sorted({one.subject.kernel for one in e.members})), len(e.members)) for e in events]
    assert sorted(kernels) == [("ab", 50), ("c", 25), ("d", 25)]


def test_chance_opens_no_regression_among_hundreds_of_series(site):
    for kernel in range(10):
        site.add({f"m{n}": 100 + 5 * site.rng.normal(size=80) for n in range(60)}, f"k{kernel}")
    result = site.watch()
    assert result.regressions == 0
    assert {event.state for event in result.events} == {"unconfirmed"}


def test_an_event_is_recognised_again_as_runs_arrive(site):
    site.add(site.levels((100, 40), (97.5, 14)))
    (first,) = site.watch().events
    kept = Mark.from_data(first.mark.to_data())
    for _ in range(8):
        site.add(site.levels((97.5, 4)))
        assert [kept.matches(event.mark) for event in site.watch().events] == [True]
    site.add(site.levels((60, 5)))
    assert [kept.matches(event.mark) for event in site.watch().events] == [False, True]


def test_an_acceptance_holds_for_that_regression_alone_and_can_be_undone(site):
    ids = site.add(site.levels((100, 30), (80, 10)))
    assert site.watch().series[0].latest == "under_performing"
    longpole.accept(ids[31][:8], store=site.path, note="the patch")  # an id that was a run out
    assert site.watch().series[0].latest == "in_control"

    site.add(site.levels((80, 10), (60, 10)))
    assert states(site) == [("open", 50), ("accepted", 30)]
    longpole.accept(ids[30], store=site.path, undo=True)
    assert states(site) == [("open", 50), ("open", 30)]
    with pytest.raises(longpole.InputError, match="no open regression began at run"):
        longpole.accept(ids[5], store=site.path)


def test_an_accepted_drift_opens_again_when_it_has_doubled(site):
    values = site.levels((100, 260)) - 0.2 * np.maximum(np.arange(260) - 40, 0)
    site.add(values[:110])
    (event,) = site.watch().events
    longpole.accept(event, store=site.path)
    site.add(values[110:130])
    assert [(event.kind, event.state) for event in site.watch().events] == [("drift", "accepted")]
    site.add(values[130:])
    assert [(event.kind, event.state) for event in site.watch().events] == [("drift", "open")]


def test_a_spell_of_failures_opens_at_the_second_and_ends_after_two_good_runs(site):
    site.add(site.levels((100, 10)))
    seen = []
    for value in (FAILED, FAILED, 100, FAILED, 100, 100):
        site.add([value])
        seen += states(site)
    assert seen == [(state, 10) for state in ["unconfirmed", *["open"] * 4, "recovered"]]
    (series,) = site.watch().series
    assert (series.n, series.counts["failed"], series.changes) == (13, 3, ())


def test_a_kernel_that_never_worked_is_an_event_that_can_be_accepted(site):
    ids = site.add([FAILED] * 3)
    assert (states(site), site.watch().series) == ([("open", 0)], ())
    longpole.accept(ids[0], store=site.path)
    site.add([FAILED])
    assert states(site) == [("accepted", 0)]


def test_only_the_environment_that_changed_with_a_regression_is_tied_to_it(site):
    environments = [
        {"kernel": f"6.{int(day >= 10)}", "mpi": f"4.{int(day >= 30)}", "microcode": f"0x{day % 2}"}
        | ({"module": "new"} if day >= 30 else {})
        for day in range(50)
    ]
    site.add(site.levels((100, 30), (70, 20)), environment=environments)
    (event,) = site.watch().events
    assert [tuple(vars(item).values()) for item in event.environment] == [
        ("module", None, "new"),
        ("mpi", "4.0", "4.1"),
    ]


def test_an_environment_that_changed_during_failed_runs_is_tied_to_the_step_after_them(site):
    values = np.r_[site.levels((100, 20)), [FAILED] * 5, site.levels((70, 10))]
    site.add(values, environment=[{"mpi": "old"}] * 20 + [{}] + [{"mpi": "new"}] * 14)
    result = site.watch()
    assert [change.index for change in result.subjects[0].environment_changes] == [21]
    assert [(one.index, one.environment[0].after) for one in result.series[0].changes] == [(25, "new")]


@pytest.mark.parametrize(
    ("cluster", "slowdown", "expected"), [(32, 0.7, "n3"), (9, 0.7, "n3"), (32, 1, None)]
)
def test_the_node_that_the_slow_runs_share_is_named(site, cluster, slowdown, expected):
    nodes = [tuple(f"n{n}" for n in site.rng.choice(cluster, 4, replace=False)) for _ in range(120)]
    values = site.levels((100, 120)) * [slowdown if "n3" in used else 1 for used in nodes]
    values[site.rng.choice(120, 6)] *= 0.6
    site.add(values, node_list=nodes)
    node = site.watch().subjects[0].slow_node
    assert (node and node.name) == expected


def test_a_node_that_turns_bad_is_named_in_the_event(site):
    nodes = [tuple(f"n{n}" for n in site.rng.choice(16, 4, replace=False)) for _ in range(200)]
    bad = [day >= 100 and "n3" in used for day, used in enumerate(nodes)]
    site.add(site.levels((100, 200)) * np.where(bad, 0.6, 1), node_list=nodes)
    assert [(event.kind, event.state, event.node) for event in site.watch().events] == [
        ("tail", "open", "n3")
    ]


def test_excluded_and_unselected_runs_are_not_judged(site):
    ids = site.add(site.levels((100, 20), (50, 3)))
    assert states(site, since=site.day(5)) == [("open", 15)]
    Store(site.path).exclude(ids[-1])
    assert states(site) == []


def test_only_the_subject_with_a_new_run_is_judged_again(site, monkeypatch):
    for kernel in "abc":
        site.add(site.levels((100, 20), (50, 5)), kernel)
    before = site.watch()
    judged, judge = [], stored.judge
    monkeypatch.setattr(stored, "judge", lambda *args: judged.append(args[0].subject.kernel) or judge(*args))
    assert site.watch() == before
    site.add([50], "b")
    after = watch_store(Store(site.path))
    assert judged == ["b"]
    assert [one.runs for one in after.subjects] == [25, 26, 25]


def test_a_mark_of_a_newer_format_is_refused(site):
    site.add([100])
    Store(site.path).append(stored.ACCEPTANCE, {"mark": {"version": 99}, "accepted": True})
    with pytest.raises(longpole.LongpoleError, match="newer format"):
        site.watch()


def test_a_step_whose_interval_holds_zero_is_unconfirmed(site):
    site.add([0, 0, 2.4, 2.6, 2.6, 3.3, 2.4, 3.4, 11.5, 12.9, 7.6, 0], better="smaller")
    assert states(site) == [("unconfirmed", 8)]
