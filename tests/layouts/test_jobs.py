"""A traced job's layout, in its replay and its probe."""

import json

import longpole
import pytest

MIB = 2**20


@pytest.fixture
def traced(site, tmp_path):
    """Traces a job that stripes its large file itself."""

    def run():
        script = "cd $0; lfs setstripe -c 4 -S 65536 $0/large; "
        script += "dd if=/dev/zero of=large bs=1M count=3; dd if=/dev/zero of=small bs=1M count=1"
        (tmp_path / "job").mkdir()
        longpole.trace(
            ["sh", "-c", script, tmp_path / "job"], tmp_path / "job.trace", only=[tmp_path / "job"]
        )
        return tmp_path / "job.trace"

    return run


def message(result, code):
    [text] = [each.message for each in result.warnings if each.code == code]
    return text


def test_a_replay_has_the_jobs_layout_or_another(site, traced, place):
    trace = traced()
    noted = json.loads((trace / "trace.json").read_text())["layouts"]
    assert [(file["bytes_moved"], file["extents"][0]["count"]) for file in noted] == [(3 * MIB, 4), (MIB, 2)]

    result = longpole.replay(trace, place)
    assert "raid0 4 x 64 KiB" in message(result, "layout_set") and "75%" in message(result, "layout_set")
    assert result.bytes_written == 4 * MIB
    assert "raid0 8 x 2 MiB" in message(
        longpole.replay(trace, place, stripe_count=-1, stripe_size="2MiB"), "layout_set"
    )
    calls = len(site.calls("setstripe"))
    longpole.replay(trace, place, stripe_count=0)
    assert len(site.calls("setstripe")) == calls


def test_a_probe_for_the_job_has_its_layout_or_another(traced, place, out, header, cli):
    trace = traced()
    longpole.probe_for(trace, place, out=out, rounds=2)
    assert header(out)["layout"] == "raid0 4 x 64 KiB"
    layout = ("--stripe-count", 2, "--stripe-size", "1M")
    cli("probe", place, "--for", trace, "--out", out, "--force", "--rounds", 2, *layout)
    assert header(out)["layout"] == "raid0 2 x 1 MiB"


def test_a_progressive_layout_is_restored_whole(site, traced, place, reference):
    site.configure(
        restricted=True, default=(reference / "layouts/lfs-getstripe-self-extending.txt").read_text()
    )
    trace = traced()
    assert "does not let users" in message(longpole.replay(trace, place), "layout_not_set")
    site.configure()
    longpole.replay(trace, place)
    assert (
        " ".join(site.calls("setstripe")[-1][:-1]) == "-E 1073741824 -c 1 -S 4194304 -E eof -c 2 -S 4194304"
    )


def test_elsewhere_the_jobs_layout_is_left_out_and_another_is_refused(traced, place, monkeypatch):
    trace = traced()
    monkeypatch.delenv("LONGPOLE_LAYOUTS")
    assert "needs Lustre" in message(longpole.replay(trace, place), "layout_not_set")
    with pytest.raises(longpole.InputError, match="needs Lustre"):
        longpole.replay(trace, place, stripe_count=2)
