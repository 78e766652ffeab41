"""The command, its files, and what it gives to other programs."""

import json
import re

import longpole
import numpy as np
import pytest
from click.testing import CliRunner
from longpole._cli.watch import command
from longpole._features.watch.figures import control_chart


def run(*arguments, code=0):
    """In this process, which is ten times quicker."""
    done = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done.stdout


def test_a_table_gives_the_first_run_at_the_new_level(cli_json, site, table):
    file = table(site.levels((100, 40), (75, 20)))
    (series,) = cli_json("watch", file, "--better", "larger", "--fail-on-regression", code=3)["series"]
    (change,) = series["changes"]
    assert (series["name"], change["index"], change["time"]) == ("value", 40, site.day(40).isoformat())
    assert change["change_percent"] == pytest.approx(-25, abs=1)
    assert "Improvement" in run(file, "--better", "smaller", "--fail-on-regression")


def test_bare_values_are_counted_from_zero(site, tmp_path):
    np.savetxt(tmp_path / "values.txt", site.levels((100, 40), (75, 20)))
    text = run(tmp_path / "values.txt", "--better", "larger", "--report", tmp_path / "page.html")
    assert "at run 40" in " ".join(text.split())


def test_tables_that_follow_on_are_one_series_and_others_are_kept_apart(site, table):
    first, later = table(site.levels((100, 30)), "a.csv"), table(site.levels((50, 30)), "b.csv", 30)
    assert [[change.index for change in one.changes] for one in longpole.watch([later, first]).series] == [
        [30]
    ]
    beside = table(site.levels((50, 30)), "c.csv")
    found = [(one.subject.kernel, one.changes) for one in longpole.watch([first, beside]).series]
    assert found == [("a.csv", ()), ("c.csv", ())]


def test_a_region_can_be_given_for_a_file(site, table):
    file = table(site.levels((100, 30), (150, 30)))
    (series,) = json.loads(run(file, "--set-region", "2025-12-01..2026-01-15", "--json"))["series"]
    assert ([one["origin"] for one in series["regions"]], series["latest"]) == (["user"], "out_of_control")


def test_the_terminal_names_the_change_its_cause_and_how_to_accept_it(site):
    site.began(days_ago=30)
    options = "rw," * 40
    environments = [{"mount": f"{options}{'flock' if day < 20 else 'noflock'}"} for day in range(30)]
    ids = site.add(site.levels((2**30, 20), (2**29, 10)), "ior\x1b[2J", environment=environments)
    text = run("--store", site.path, "--fail-on-regression", code=3)
    assert re.search(
        r"bandwidth of ior\?\[2J on alpha fell from 1(\.0\d GiB|,0\d\d MiB)/s to 51\d MiB/s", text
    )
    assert re.search(r"mount .*rw,flock .*rw,noflock", text)
    assert f"--accept {ids[20]}" in text
    assert "Accepted" in run("--store", site.path, "--accept", ids[20], "--fail-on-regression")
    run("--store", site.path, "--reopen", ids[20], "--fail-on-regression", code=3)


def test_regions_are_set_and_reset_by_flags(site):
    site.add(site.levels((100, 30)))

    def origins(*flags):
        (series,) = json.loads(run("--store", site.path, "--json", *flags))["series"]
        return [region["origin"] for region in series["regions"]]

    assert origins("--set-region", "2026-01-15") == origins() == ["automatic", "user"]
    assert origins("--reset-region") == ["automatic"]


def test_nagios_gets_its_own_codes(site):
    def status(code, *flags):
        return run("--store", site.path, "--nagios", *flags, code=code).splitlines()[0]

    site.began(days_ago=33)
    assert status(3).startswith("LONGPOLE UNKNOWN - there is no store")
    site.add(site.levels((100, 2)), "a|b")
    assert "too few runs" in status(3, "--max-age", "40d")
    site.began(days_ago=30)
    site.add(site.levels((100, 28)), "a|b")
    assert re.fullmatch(r"LONGPOLE OK - .* \| regressions=0;;0;0 series=1;;;0", status(0))
    assert status(3, "--nodes", "many").startswith("LONGPOLE UNKNOWN - Invalid value")
    site.add([50], "a|b")
    assert status(1).startswith("LONGPOLE WARNING")
    site.add([50, 50], "a|b")
    assert re.fullmatch(r"LONGPOLE CRITICAL - [^|]* fell [^|]*\| regressions=1[^|]*", status(2))


def test_prometheus_gets_gauges_with_escaped_labels(site, tmp_path):
    site.add([100] * 20 + [50] * 5 + [np.nan], 'a"b\\c\nd')
    run("--store", site.path, "--prometheus", tmp_path / "longpole.prom")
    lines = (tmp_path / "longpole.prom").read_text().splitlines()
    subject = r'kernel="a\"b\\c\nd",resource="alpha"'
    assert {
        "longpole_open_regressions 1.0",
        f"longpole_last_run_failed{{{subject}}} 1.0",
        f'longpole_regression_ratio{{{subject},metric="bandwidth",unit="B/s"}} 0.5',
    } <= set(lines)
    assert not [line for line in lines if line.startswith("longpole_value")]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["FILE", "--store", "STORE"], "not both"),
        (["FILE", "--accept", "abc"], "--accept is kept in a store"),
        (["FILE", "--report", "FILE"], "would be overwritten"),
        (["FILE", "--prometheus", "FILE"], "would be overwritten"),
        (["FILE", "--set-region", "2030-01-01"], "too few runs"),
        (["FILE", "--min-change", "nan"], "min-change must be 0 or more"),
        (["--store", "STORE", "--metric", "bandwith"], "There are: 'bandwidth'"),
        (["--store", "STORE", "--kernel", "hpl"], "no run in .* is selected"),
        (["--store", "STORE", "--unit", "s"], "unit is for reading files"),
        (["--store", "STORE", "--set-region", "..2026-01-05"], "is not a date"),
        (["--store", "STORE", "--note", "why"], "goes with --accept"),
    ],
)
def test_a_mistake_is_named(site, table, arguments, cause):
    site.add([100] * 10)
    places = {"FILE": table([100] * 10), "STORE": site.path}
    with pytest.raises(longpole.InputError, match=cause):
        run(*(places.get(argument, argument) for argument in arguments))


def test_the_chart_has_every_run_once_with_its_id(site):
    values = [*site.levels((100, 20), (50, 10)), np.nan]
    ids = site.add(values, environment=[{"<b>": str(day >= 20)} for day in range(31)])
    result = site.watch()

    def points(shown):
        figure = control_chart(result.series[0], result.subjects[0], shown)
        return {trace["name"]: trace for trace in figure.traces if "customdata" in trace}, figure.layout

    traces, layout = points(slice(None))
    assert {name: trace["customdata"] for name, trace in traces.items()} == {
        "in control": ids[:20],
        "under-performing": ids[20:30],
        "failed": ids[30:],
        "environment changed": [ids[20]],
    }
    assert traces["environment changed"]["text"] == ["&lt;b&gt;"]
    assert [shape["x0"] for shape in layout["shapes"]] == traces["under-performing"]["x"][:1]
    traces, layout = points(slice(5, 10))
    assert ([trace["customdata"] for trace in traces.values()], layout["shapes"]) == ([ids[5:10]], [])
    assert points(slice(0, 0))[0] == {}


def test_a_region_of_positive_values_shows_no_negative_limit(tmp_path):
    np.savetxt(tmp_path / "values.txt", [5, 80, 20, 60, 10, 90, 30, 70, 15, 50])
    assert re.search(r"  up to \d+  in control", run(tmp_path / "values.txt", "--better", "larger"))
