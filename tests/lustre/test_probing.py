"""Where the probe's requests go, by the word of lfs and of the servers."""

import re
import shlex
from collections import Counter
from pathlib import Path

import longpole
import numpy as np
import pandas as pd
import pytest
from longpole._features.kernels.execution import execute
from longpole._features.kernels.request import Request
from longpole._features.probe import run
from longpole._features.probe.layouts import client

from testbed.system import compile_c

KIB, MIB = 2**10, 2**20


@pytest.fixture
def probe(place, out):
    return lambda **options: longpole.probe(
        place, out=out, force=True, **{"size": "4k", "rounds": 8} | options
    )


@pytest.fixture
def cells(rows, out):
    return lambda: Counter((row["target"], row["stripe_count"], row["stripe_size"]) for row in rows(out))


def codes(result):
    return {each.code for each in result.warnings}


def counted(stats, name):
    """The number of samples, and their sum."""
    row = re.search(rf"^{name} +(\d+) samples \[\w+\](?: \d+ \d+ (\d+))?", stats, re.MULTILINE)
    return np.array([int(number or 0) for number in row.groups()] if row else [0, 0])


@pytest.mark.parametrize("files", ["kept", "fresh"])
def test_files_are_pinned(probe, osts, cells, files):
    probe(osts=osts, files=files)
    assert cells() == {(str(index), "1", str(4 * MIB)): 2 for index in osts}


def test_the_measured_files_lie_on_their_osts(probe, osts, witness):
    probe(osts=osts, interval="300ms", progress=witness)
    assert [one.extents[0].targets for one in witness.layouts("data-*").values()] == [(one,) for one in osts]


@pytest.mark.parametrize("files", ["kept", "fresh"])
def test_a_file_that_lands_elsewhere_ends_the_run(probe, osts, place, lfs, files, monkeypatch):
    def measure_after_a_change(plan, *rest, measure=run.measure):
        lfs("setstripe", "-c", 1, "-o", osts[1], plan.targets[0].directory)
        return measure(plan, *rest)

    monkeypatch.setattr(run, "measure", measure_after_a_change)
    with pytest.raises(longpole.LongpoleError, match=rf"on the OSTs \[{osts[1]}\], and not on \[{osts[0]}\]"):
        probe(osts=osts[0], files=files)


@pytest.mark.parametrize(("size", "touched"), [(MIB, 1), (8 * MIB, 2), (16 * MIB, 4)])
def test_a_row_counts_the_stripes_that_its_request_touched(probe, osts, cells, size, touched):
    result = probe(osts=osts, stripe_count=4, size=size, rounds=4)
    assert {(count, size) for _, count, size in cells()} == {(str(touched), str(4 * MIB))}
    assert ("stripes_untouched" in codes(result)) == (touched < 4)


@pytest.mark.parametrize("size", [64 * KIB, 128 * KIB, 512 * KIB])
def test_the_servers_count_what_the_rows_say(probe, osts, parameter, rows, out, size):
    def written():
        stats = (parameter(f"obdfilter.{{fs}}-OST{index:04x}.stats") for index in osts)
        return np.array([counted(text, "write_bytes")[1] for text in stats])

    before = written()
    probe(osts=osts, stripe_count=4, stripe_size="64k", size=size, rounds=1, files="fresh")
    [row], gained = rows(out), written() - before
    assert (np.count_nonzero(gained), gained.sum()) == (int(row["stripe_count"]), size)


def test_all_osts_are_those_of_the_directorys_pool(probe, place, lfs, pool, witness):
    name, members = pool
    lfs("setstripe", "-c", 1, "-p", name, place)
    probe(osts="any:2", interval="300ms", progress=witness)
    probe(stripe_count=2, stripe_size="64k", size="128k", interval="300ms", progress=witness)
    layouts = witness.layouts("data-*").values()
    assert layouts and all(set(one.extents[0].targets) <= set(members) for one in layouts)


@pytest.mark.parametrize(
    ("options", "described", "stripes"),
    [
        ("-E 1M -c 1 -S 1M -E eof -c 2 -S 1M", "raid0 1 x 1 MiB up to 1 MiB; then raid0 2 x 1 MiB", ("", "")),
        (
            "-E 1G -z 64M -c 2 -S 1M -E eof -z 128M -c 4 -S 4M",
            "raid0 2 x 1 MiB up to 1 GiB; then raid0 4 x 4 MiB",
            ("2", str(MIB)),
        ),
    ],
)
def test_progressive_and_self_extending_layouts_are_read(
    probe, place, lfs, osts, cells, options, described, stripes
):
    lfs("setstripe", *options.split(), place)
    assert re.sub(r" in pool [^ ;]+", "", probe(size="2MiB", rounds=2).settings["layout"]) == described
    assert cells() == {(".", *stripes): 2}


def test_a_data_set_is_read_only_where_it_still_lies_on_its_ost(own, osts, lfs, out):
    def bytes_moved():
        options = {"op": "read", "size": "64k", "rounds": 1, "osts": osts[0], "data_set": "1MiB"}
        return longpole.probe(own, out=out, force=True, **options).bytes_moved

    assert [bytes_moved(), bytes_moved()] == [MIB + 64 * KIB, 64 * KIB]
    [file] = own.glob(f"longpole-data-set/ost-{osts[0]}/*")
    lfs("migrate", "-c", 1, "-o", osts[1], file)
    assert bytes_moved() == MIB + 64 * KIB


def test_requests_that_hybrid_io_sends_direct_are_not_called_cached(probe, parameter):
    if parameter("llite.{}.hybrid_io") != "1":
        pytest.skip("hybrid I/O is off")
    threshold = int(parameter("llite.{}.hybrid_io_write_threshold_bytes"))
    assert "hybrid_io" in codes(probe(size=threshold, cache="keep", rounds=2))
    assert "hybrid_io" not in codes(probe(size=threshold - 4096, cache="keep", rounds=2))


@pytest.mark.parametrize(("op", "below"), [("write", 0), ("write", 4096), ("read", 0), ("read", 4096)])
def test_the_client_counts_the_requests_that_are_said_to_go_direct(probe, parameter, op, below):
    def switched():
        return counted(parameter("llite.{}.stats"), f"hybrid_{op}size_switch")[0]

    size, before = int(parameter(f"llite.{{}}.hybrid_io_{op}_threshold_bytes")) - below, switched()
    result = probe(op=op, size=size, cache="keep", rounds=2)
    assert (switched() > before) == ("sent_direct" in result.settings)


@pytest.mark.parametrize("kind", ["own", "shared", "existing"])
def test_a_client_that_ignores_advice_reads_no_more_than_is_asked(
    probe, own, parameter, monkeypatch, tmp_path, kind
):
    def fetched():
        stats = parameter("osc.{fs}-OST*-osc-[!M]*.stats").split("snapshot_time")
        return sum(counted(text, "read_bytes")[1] for text in stats)

    source = Path(__file__).with_name("no_advice.c")
    monkeypatch.setenv("LD_PRELOAD", str(compile_c(tmp_path / "no_advice.so", "-shared", "-fPIC", source)))
    monkeypatch.setattr(client, "ignores_advice", lambda _: True)
    (own / "input").write_bytes(np.random.default_rng(1).bytes(MIB) * 3)
    options = {
        "own": {"files": "open"},
        "shared": {"files": "open", "shared_file": True},
        "existing": {"read_from": own / "input"},
    }
    before = fetched()
    probe(op="read", size="64k", bypass="fsync", back_to_back=True, rounds=20, **options[kind])
    assert fetched() - before == 20 * 64 * KIB


@pytest.mark.parametrize("stripe", [MIB, 64 * KIB, 16 * KIB, 10**6])
def test_lfs_takes_the_layouts_that_advise_offers(place, lfs, stripe):
    noise = np.random.default_rng(1).exponential(1e-4, 800)
    sizes = np.repeat([stripe // 2, stripe], 400)
    sweep = pd.DataFrame(
        {"bytes": sizes, "target": np.arange(800) % 4, "seconds": 1e-3 + sizes / 5e7 + noise}
    )
    advice = longpole.advise(sweep, "1GiB")
    lfs(*shlex.split(advice.command)[1:-1], place)
    assert lfs("getstripe", "-d", "-c", place).split() == ["4"]
    lfs(*shlex.split(advice.progressive_command)[1:-1], place)
    assert lfs("getstripe", "-d", place).count("e_start") == advice.progressive_command.count("-E")


def test_the_kernel_covers_every_ost_in_turn(place, usable):
    parameters, probed = {"size": "4k", "rounds": 60}, []
    for turn in range(-(-len(usable) // 4)):
        request = Request(kernel="probe", directory=str(place), parameters=parameters, turn=turn)
        probed += [int(one.name) for one in execute(request).run.targets]
    assert set(probed) == set(usable)


def test_targets_have_the_sites_names_servers_and_fullness(probe, osts, out, own, lfs, parameter):
    probe(osts=osts, rounds=40)
    rows = re.findall(r"^(\S+)_UUID .* (\d+)% .*\[OST:(\d+)\]", lfs("df", own), re.MULTILINE)
    listed = {index: (name, int(percent)) for name, percent, index in rows}
    ranking = [one for one in longpole.blame(out).ranking if one.by == "target"]
    assert len(ranking) == 4
    for one in ranking:
        name, percent = listed[one.name]
        assert one.label == name
        assert any(f"{near}% full" in one.notes for near in (percent - 1, percent, percent + 1))
        nid = parameter(f"osc.{name}-osc-[!M]*.ost_conn_uuid").split()[0]
        assert one.server == nid or (one.server and "@" not in one.server)


def test_tunables_are_read_as_lctl_reads_them(osts, parameter, lfs, own):
    name = re.search(rf"^{osts[0]}: (\S+)_UUID", lfs("osts", own), re.MULTILINE)[1]
    for tunable in client._TUNABLES:
        read = client._of_ost(client.Ost(name, None), tunable)
        assert read in parameter(f"osc.{name}-osc-[!M]*.{tunable}").split()
