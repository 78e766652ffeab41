"""What an output may replace."""

import stat

import longpole
import numpy as np
import pytest
from probe.conftest import small_disk  # noqa: F401
from replay.drafts import Draft

PRECIOUS = "time,value\n2026-01-01,4000\n"
SECONDS = 0.010 + np.random.default_rng(1).gumbel(0, 0.001, 300)


@pytest.fixture
def trace(tmp_path):
    draft = Draft(tmp_path / "run.trace")
    (rank,) = draft.ranks(1)
    with rank.open("/d/file") as file:
        file.write(4096, 0, until=rank.now + 1)
    return draft.save()


@pytest.fixture(scope="module")
def fit():
    return longpole.fit(SECONDS, unit="s", model="gev", replicates=0)


@pytest.fixture
def writers(fit, trace):
    return {
        "report": lambda path, **options: longpole.write_report(longpole.show(trace), path, **options),
        "model": fit.save,
        **{
            name: lambda path, name=name, **options: longpole.show(trace, **{name: path}, **options)
            for name in ("text", "timeline", "samples")
        },
    }


@pytest.mark.parametrize(
    "command",
    [
        "advise in --bytes 1GiB --report",
        "blame in --report",
        "compare in in --report",
        "fit in --report",
        "fit in --save",
        "forecast in --storage in --report",
        "predict in --slowest-of 8 --report",
        "replay in --dir . --report",
        "score in in --report",
        "show in --report",
        "show in --samples",
        "show in --timeline",
        "watch in --prometheus",
        "watch in --report",
    ],
)
def test_a_file_of_data_is_refused_before_the_input_is_read(cli, tmp_path, command):
    (tmp_path / "year.csv").write_text(PRECIOUS)
    assert "year.csv exists, and is no" in cli(*command.split(), "year.csv", code=2).stderr
    assert (tmp_path / "year.csv").read_text() == PRECIOUS


@pytest.mark.parametrize("name", ["out", "out.gz"])
def test_each_kind_replaces_its_own_and_another_only_by_force(writers, tmp_path, name):
    path = tmp_path / name
    path.touch(0o600)
    for kind, write in writers.items():
        if before := path.read_bytes():
            with pytest.raises(longpole.InputError, match="force=True"):
                write(path)
            assert path.read_bytes() == before
        write(path, force=bool(before))
        assert path.read_bytes() != before, kind
        write(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_prometheus_file_is_written_again_and_again(cli, tmp_path):
    (tmp_path / "in.csv").write_text(PRECIOUS + "2026-01-02,4001\n")
    (tmp_path / "x.prom").write_text("# HELP node_load1 Load.\n")
    watch = ["watch", "in.csv", "--better", "larger", "--prometheus", "x.prom"]
    cli(*watch, code=2)
    cli(*watch, "--force")
    cli(*watch)
    assert (tmp_path / "x.prom").read_text().startswith("# HELP longpole_")


def test_a_traces_samples_do_not_replace_a_probes(trace, tmp_path):
    longpole.probe(tmp_path, out=tmp_path / "probe.csv", rounds=1, size=4096, cache="keep")
    with pytest.raises(longpole.InputError, match="force=True"):
        longpole.show(trace, samples=tmp_path / "probe.csv")


def test_force_never_replaces_an_input(cli, trace, tmp_path):
    (tmp_path / "before").mkdir()
    (tmp_path / "before/a.csv").write_text(PRECIOUS)
    (tmp_path / "link.csv").symlink_to("before/a.csv")
    manifest = (trace / "trace.json").read_bytes()
    for command in (
        "watch before/a.csv --report link.csv",
        "compare before before --report before/a.csv",
        "show run.trace --timeline run.trace/trace.json",
        "probe . --for run.trace --out run.trace/trace.json",
    ):
        assert "would be overwritten" in cli(*command.split(), "--force", code=2).stderr
    assert (tmp_path / "before/a.csv").read_text() == PRECIOUS
    assert (trace / "trace.json").read_bytes() == manifest


def test_two_outputs_cannot_share_a_name(cli):
    assert "two outputs" in cli("fit", "in", "--save", "x", "--report", "./x", "--force", code=2).stderr


def test_a_full_disk_leaves_the_old_output(fit, trace, small_disk):  # noqa: F811
    before = fit.save(small_disk / "x").read_bytes()
    with pytest.raises(longpole.LongpoleError, match=r"cannot write .*x: No space left"):
        longpole.write_report(longpole.show(trace), small_disk / "x", force=True)
    assert [path.read_bytes() for path in small_disk.iterdir()] == [before]
