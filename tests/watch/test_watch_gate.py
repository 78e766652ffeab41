"""The gate passes only when it has looked and found nothing."""

import os
import time

import longpole
import numpy as np
import pytest
from click.testing import CliRunner
from longpole._cli.watch import command
from longpole._features.watch.arrivals import DAY, _longest_silence


def answer(result):
    return result.gate.outcome, [one.code for one in result.gate.unknowns]


@pytest.fixture
def gates(tmp_path):
    """The exit code of the gate and of the Nagios plugin, and the gauges that have no labels."""

    def ask(*arguments):
        def code(*flags):
            return CliRunner().invoke(command, list(map(str, [*arguments, *flags]))).exit_code

        codes = code("--fail-on-regression"), code("--nagios", "--prometheus", tmp_path / "a.prom")
        lines = (tmp_path / "a.prom").read_text().splitlines()
        gauges = dict(line.split() for line in lines if not {"#", "{"} & set(line))
        return *codes, gauges["longpole_cannot_tell"], gauges["longpole_open_regressions"]

    return ask


PASSED, CANNOT_TELL = (0, 0, "0.0", "0.0"), (4, 3, "1.0", "NaN")


def test_a_damaged_archive_may_hold_a_regression(site, gates, tmp_path):
    site.began(days_ago=40)
    site.add(site.levels((100, 40)))
    assert gates("--store", site.path) == PASSED
    sound = set(site.path.rglob("*.zip"))
    site.add(site.levels((100, 30), (50, 10)), "mdtest")
    assert gates("--store", site.path) == (3, 2, "0.0", "1.0")
    for archive in set(site.path.rglob("*.zip")) - sound:
        archive.write_bytes(archive.read_bytes()[:100])
    assert gates("--store", site.path) == CANNOT_TELL
    assert '"B/s"} NaN' in (tmp_path / "a.prom").read_text()
    assert gates("--store", site.path, "--kernel", "mdtest") == CANNOT_TELL
    assert longpole.compare(store=site.path, split_at="20d").gate.outcome == "cannot_tell"


def test_an_error_does_not_leave_the_last_answer_standing(site, gates):
    site.began(days_ago=20)
    site.add(site.levels((100, 20)))
    assert gates("--store", site.path) == PASSED
    assert gates("--store", site.path / "gone")[1:] == CANNOT_TELL[1:]


def test_old_runs_do_not_speak_for_today(site, gates):
    site.began(days_ago=280)
    site.add(site.levels((100, 40)))
    assert gates("--store", site.path) == CANNOT_TELL
    assert gates("--store", site.path, "--max-age", "300d") == PASSED
    assert gates("--store", site.path, "--until", "240d") == PASSED


def test_a_file_is_stale_only_for_those_who_ask_about_the_present(site, table, gates, tmp_path):
    assert gates(table(site.levels((100, 40)), first_day=-400)) == (0, *CANNOT_TELL[1:])
    np.savetxt(undated := tmp_path / "values.txt", site.levels((100, 40)))
    assert gates(undated) == PASSED
    os.utime(undated, (time.time() - 240 * DAY,) * 2)
    assert gates(undated) == (0, *CANNOT_TELL[1:])


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        (np.arange(50), 3),
        ([day for day in range(50) if day % 7 < 5], 9),
        ([7 * week + run / 1000 for week in range(5) for run in range(20)], 21),
        ([*range(20), *range(260, 280)], 3),
        (np.arange(10) * 90, 270),
    ],
)
def test_a_series_may_be_silent_for_three_of_its_pauses(days, expected):
    assert _longest_silence(np.array(days) * DAY) / DAY == pytest.approx(expected, abs=0.1)


def test_one_kernel_or_metric_that_has_stopped_is_not_hidden_by_the_others(site, gates):
    site.began(days_ago=60)
    site.add({"read": site.levels((100, 60)), "write": [*site.levels((100, 40)), *[np.nan] * 20]})
    site.add(site.levels((100, 20)), "mdtest")
    site.add([100, np.nan], "tried by hand")
    (stale,) = site.watch().gate.unknowns
    assert ("write of ior" in stale.message, "mdtest" in stale.message, "hand" in stale.message) == (
        True,
        True,
        False,
    )
    assert [series.name for series in longpole.retire(store=site.path, kernel="ior")] == ["write"]
    assert gates("--store", site.path) == CANNOT_TELL
    assert CliRunner().invoke(command, ["--store", str(site.path), "--retire"]).exit_code == 0
    assert gates("--store", site.path) == PASSED
    site.add(site.levels((100, 1)), "mdtest")
    assert gates("--store", site.path) == CANNOT_TELL


@pytest.mark.parametrize(
    ("latest", "code"),
    [
        ([5], "latest_extreme"),
        ([5, 5], "latest_extreme"),
        ([96.2, 96], "may_be_worse"),
        ([np.nan], "latest_failed"),
    ],
)
def test_bad_latest_runs_do_not_pass_while_it_is_too_early_for_a_regression(site, gates, latest, code):
    site.began(days_ago=88)
    site.add([*site.levels((100, 88)), *latest])
    assert answer(site.watch()) == ("cannot_tell", [code])
    assert gates("--store", site.path) == (4, 1, "1.0", "NaN")


def test_a_suspect_latest_run_does_not_pass(tmp_path):
    rows = "".join(f"{100 + run % 3},{'ok' if run < 19 else 'invalid'}\n" for run in range(20))
    (tmp_path / "a.csv").write_text(f"seconds,status\n{rows}")
    assert answer(longpole.watch(tmp_path / "a.csv")) == ("cannot_tell", ["latest_suspect"])


def test_a_new_series_counts_only_if_it_is_alone_or_looks_far_worse(site):
    site.began(days_ago=4)
    site.add([100, 101, 99], "new")
    assert answer(site.watch()) == ("cannot_tell", ["too_few_runs"])
    site.began(days_ago=30)
    site.add(site.levels((100, 30)))
    assert answer(site.watch()) == ("passed", [])
    site.began(days_ago=4)
    site.add([10], "new")
    assert answer(site.watch()) == ("cannot_tell", ["may_be_worse"])


def test_a_change_with_no_direction_is_unknown_until_it_is_given_one_or_accepted(site):
    site.began(days_ago=40)
    ids = site.add(site.levels((100, 25), (50, 15)), better=None)
    assert answer(site.watch()) == ("cannot_tell", ["unknown_direction"])
    assert [site.watch(better=way).gate.outcome for way in ("larger", "smaller")] == ["failed", "passed"]
    longpole.accept(ids[25], store=site.path)
    assert answer(site.watch()) == ("passed", [])


def test_a_table_whose_newest_rows_are_empty_does_not_pass(site, table):
    values = [*site.levels((100, 30))]
    assert answer(longpole.watch(table([*values, "", *values], first_day=-400))) == ("passed", [])
    assert answer(longpole.watch(table([*values, "", ""], first_day=-400))) == (
        "cannot_tell",
        ["latest_blank"],
    )
