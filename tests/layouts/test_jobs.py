"""A traced job's layouts, in its replay and its probe."""

import os
from pathlib import Path

import longpole
import pytest
from replay.drafts import Draft

KIB, MIB = 2**10, 2**20


def component(count, size, end=None, overstriped=False):
    return {"end": end, "count": count, "size": size, "overstriped": overstriped}


@pytest.fixture
def trace(tmp_path):
    draft = Draft(tmp_path / "job.trace")
    task = draft.main()

    def write(path, size, count, **options):
        with task.open(path, **options) as file:
            for number in range(count):
                file.write(size, offset=number * size)

    with task.open("/job/input", os.O_RDONLY, size=MIB) as file:
        file.read(MIB)
    for number in range(3):
        write(f"/job/small-{number}", 4 * KIB, 1)
    write("/job/wide", 256 * KIB, 2)
    write("/job/unfinished", 0, 0)
    task.call("/job/unfinished", {"Rename": {"to": draft.file("/job/renamed")}})
    write("/job/renamed", 256 * KIB, 1, flags=os.O_WRONLY)
    draft.layouts = {
        "/job/input": [component(2, 512 * KIB)],
        **{f"/job/small-{number}": [component(1, 2 * MIB)] for number in range(3)},
        "/job/renamed": [component(0, MIB, end=MIB), component(-1, MIB)],
        "/job/wide": [component(4, 64 * KIB, overstriped=True)],
    }
    return draft.save()


def message(result, code):
    [text] = [each.message for each in result.warnings if each.code == code]
    return text


@pytest.fixture
def replay(site, trace, place, preload, tmp_path, monkeypatch):
    """Returns the result, and the options of lfs behind each file that was given a layout of its own."""
    preload("attribute.c")
    monkeypatch.setenv("LOV_LOG", str(log := tmp_path / "log"))

    def replay(**options):
        log.write_text("")
        result = longpole.replay(trace, place, mode="afap", **options)
        asked = {call[-1]: " ".join(call[:-1]) for call in site.calls("setstripe")}
        given = map(str.split, log.read_text().splitlines())
        return result, {Path(file).name: asked[directory] for directory, file in given}

    return replay


def test_a_replay_gives_each_file_its_layout_and_lets_most_inherit_theirs(replay):
    result, given = replay()
    assert given == {
        "input": "-c 2 -S 524288",
        "unfinished": "-E 1048576 -L mdt -E eof -c -1 -S 1048576",
        "wide": "-C 4 -S 65536",
    }
    assert "the job's layouts" in message(result, "layout_set")


def test_a_replay_can_have_another_layout_or_the_directorys(replay, site):
    assert replay(stripe_count=0)[1] == {} and not site.calls("setstripe")
    result, given = replay(stripe_count=-1, stripe_size="2MiB")
    assert "raid0 8 x 2 MiB" in message(result, "layout_set") and given == {}


def test_a_replay_stays_in_the_directorys_pool(replay, site):
    site.configure(pools={"disk": [4, 5]}, default={"count": 1, "size": 2**20, "pool": "disk"})
    assert replay()[1]["wide"] == "-C 4 -S 65536 -p disk"


def test_a_replay_goes_on_where_layouts_are_forbidden(replay, site):
    site.configure(restricted=True)
    result, given = replay()
    assert "does not let users" in message(result, "layout_not_set") and given == {}


def test_a_probe_gives_each_kind_of_request_its_layout_or_all_another(
    site, trace, place, out, rows, header, cli
):
    longpole.probe_for(trace, place, out=out, rounds=2)
    kinds = {(row["op"], int(row["bytes"])): (row["stripe_count"], row["stripe_size"]) for row in rows(out)}
    assert kinds["write", 4096] == ("1", str(2**21))
    assert kinds["write", 2**18] == ("4", str(2**16))
    assert kinds["stream", 2**20] == ("2", str(2**19))
    layout = ("--stripe-count", 2, "--stripe-size", "1M")
    cli("probe", place, "--for", trace, "--out", out, "--force", "--rounds", 2, *layout)
    assert header(out)["layout"] == "raid0 2 x 1 MiB"


def test_elsewhere_the_jobs_layouts_are_left_out_and_another_is_refused(trace, place):
    assert "needs Lustre" in message(longpole.replay(trace, place, mode="afap"), "layout_not_set")
    with pytest.raises(longpole.InputError, match="needs Lustre"):
        longpole.replay(trace, place, stripe_count=2)


def test_the_layouts_of_files_that_stay_do_not_count(tmp_path, place):
    draft = Draft(tmp_path / "job.trace")
    draft.layouts["/home/me/log"] = [component(2, MIB)]
    main = draft.main()
    for path, size in (("/home/me/log", 1), ("/scratch/data", MIB)):
        with main.open(path) as file:
            file.write(size)
    trace = draft.save()
    assert not longpole.replay(trace, place, mode="afap").warnings
    assert message(longpole.replay(trace, place, mode="afap", only="/home"), "layout_not_set")
