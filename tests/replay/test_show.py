"""What show prints and exports."""

import gzip
import json

import longpole
import pandas
import pytest

ODD = '/d/=odd, "name" #1 <b>\x1b[2J\n'


@pytest.fixture
def trace(draft):
    """One rank writes for 100 ms, and then lets the other read."""
    writer, reader = draft.ranks(2)
    with writer.open(ODD) as file:
        for block in range(200):
            file.write(4096, 4096 * block, until=writer.now + 0.25 + block % 7 / 12)
    writer.send(reader).call("/d/missing", {"Stat": {"size": 0}}, -2)
    with reader.receive(writer, writer.now).until(120).open(ODD) as file:
        file.read(1000, until=125)
    return draft.save()


def test_the_json_has_the_contracts_keys(cli_json, trace):
    shown = cli_json("show", trace)
    assert (shown["seconds"], shown["events"], shown["dependencies"]) == (
        pytest.approx(0.125, abs=1e-5),
        208,
        2,
    )
    assert [(f["path"], f["bytes_read"], f["bytes_written"]) for f in shown["files"]] == [(ODD, 1000, 819200)]
    assert shown["origins"] == {"mpi": 1, "file": 1, "process": 0, "channel": 0, "throttling": 0}
    bandwidth = shown["bandwidth"]
    assert sum(bandwidth["write"]) * bandwidth["interval"] == pytest.approx(819200)


def test_the_summary_names_the_straggler_and_keeps_paths_as_text(cli, trace, tmp_path):
    words = " ".join(cli("show", trace, "--report", "page.html").stdout.split())
    assert "It runs through rank0 → rank1." in words and "waited longest for rank0 on host0" in words
    assert "\x1b" not in words
    assert "#1 &lt;b&gt;" in (tmp_path / "page.html").read_text()


def test_a_script_that_waits_for_its_job_does_not_make_the_last_rank_the_straggler(draft):
    script, (prompt, late) = draft.main(), draft.ranks(2)
    script.act({"Launch": {"job": 1}}).act({"AwaitJob": {"job": 1}}, 100).call("/d/log", "Unlink")
    late.until(40).send(prompt)
    prompt.receive(late, 40).until(100)
    assert longpole.show(draft.save()).waited_for == "rank1"


def test_the_text_form_is_the_papers(cli, trace):
    reader = cli("show", trace, "--text").stdout.split("\n\n")[1].splitlines()
    assert [line.partition("(")[0] for line in reader[1:]] == [
        "WAIT",
        "COMPUTE",
        "open",
        "WAIT",
        "read",
        "close",
    ]
    assert (reader[1], reader[5]) == ("WAIT(rank0) /* mpi 0 */", "read(2, 1000, 0) = 1000 <0.004999000>")


def test_the_timeline_covers_each_node_without_overlap(trace, tmp_path):
    shown = longpole.show(trace, timeline=tmp_path / "timeline.json.gz")
    events = pandas.DataFrame(
        json.loads(gzip.decompress((tmp_path / "timeline.json.gz").read_bytes()))["traceEvents"]
    )
    for rank, (_, slices) in zip(shown.ranks, events[events.ph == "X"].groupby("tid"), strict=True):
        assert list(slices.ts[1:]) == pytest.approx(list((slices.ts + slices.dur)[:-1]))
        assert slices.dur[slices.cat == "io"].sum() / 1e6 == pytest.approx(rank.io_seconds)
    assert list(events[events.ph.isin(["s", "f"])].tid) == [1, 2]


def test_fit_takes_the_response_times(trace, tmp_path):
    longpole.show(trace, samples=(samples := tmp_path / "times.csv"))
    assert len(pandas.read_csv(samples, comment="#")) == 201
    (group,) = longpole.fit(samples, group_by="target", model="gev", replicates=0).groups
    assert (group.n, group.key["op"], group.key["target"]) == (200, "write", ODD)


def test_an_export_never_overwrites_the_trace(cli, trace):
    assert "part of the input" in cli("show", trace, "--timeline", trace / "trace.json", code=2).stderr
    assert longpole.show(trace).events == 208


@pytest.mark.parametrize("function", [longpole.show, lambda trace: longpole.replay(trace, trace.parent)])
def test_a_missing_or_damaged_trace_is_bad_input(trace, function):
    with pytest.raises(longpole.InputError, match="No such file"):
        function(trace.with_name("absent"))
    (events,) = trace.glob("*.events")
    events.write_bytes(events.read_bytes()[:-9])
    with pytest.raises(longpole.InputError, match="damaged"):
        function(trace)
