"""The real probe and worker, on a local disk that a stand-in lfs describes."""

import errno
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path

import longpole
import pytest
from longpole._features.probe.text import summary

MIB = 2**20
CEPH_ATTRIBUTE = """
#include <stdio.h>
#include <string.h>
long getxattr(const char *path, const char *name, char *value, size_t size) {
    if (strcmp(name, "ceph.file.layout")) return -1;
    return snprintf(value, size, "stripe_unit=4194304 stripe_count=1 object_size=4194304 pool=data");
}
"""


@pytest.fixture
def probe(place, out):
    return lambda **options: longpole.probe(place, out=out, **{"size": "4k", "rounds": 2} | options)


@pytest.fixture
def layouts(rows, out):
    return lambda: Counter((row["target"], row["stripe_count"], row["stripe_size"]) for row in rows(out))


def warning(result, code):
    [message] = [each.message for each in result.warnings if each.code == code]
    return message


def test_all_usable_osts_take_turns_and_blame_knows_them(site, cli, cli_json, place, out, layouts, header):
    site.configure(osts={2: "", 3: "inactive", 4: "N", 10: "D", 11: "dead", 26: ""})
    done = cli("probe", place, "--out", out, "--osts", "all", "--size", "4k", "--rounds", 90)
    assert layouts() == {(index, "1", str(MIB)): 30 for index in ("2", "10", "26")}
    assert "3 (inactive); 4 (no-create); 11 (not answering)" in " ".join(done.stderr.split())
    assert (header(out)["osts"], header(out)["layout"]) == ("2,10,26", "raid0 2 x 4 MiB")
    assert header(out)["lustre"] == "2.15.4" or Path("/sys/fs/lustre").exists()
    assert {each["name"] for each in cli_json("blame", out)["ranking"]} == {"2", "10", "26"}
    assert all(
        Path(call[-1]).relative_to(place).parts[0].startswith("longpole-scratch.")
        for call in site.calls("setstripe")
    )


def test_each_row_names_the_layout_of_the_directory_that_its_file_is_in(site, probe, out, rows, place):
    found = set()

    def look(progress):
        if progress.n >= 4:
            asked = {Path(call[-1]): " ".join(call[:-1]) for call in site.calls("setstripe")}
            found.update((file.name.split("-")[1], asked[file.parent]) for file in place.glob("*/*/data-*"))
            raise InterruptedError

    with pytest.raises(InterruptedError):
        probe(osts="5,7", size="2MiB", stripe_count="1,2", rounds=10_000, interval="10ms", progress=look)
    assert found == {("0", "-c 1 -o 5"), ("0", "-c 1 -o 7"), ("1", "-c 2 -o 5,7")}
    cells = [(row["target"], row["stripe_count"]) for row in rows(out)]
    assert cells[:4] == [("5", "1"), ("*", "2"), ("7", "1"), ("*", "2")]


def test_a_sweep_of_layouts_records_what_was_granted(site, probe, layouts):
    site.configure(max_stripecount=4)
    result = probe(stripe_count="2,4,8", stripe_size="64k", size="512k", op="write,stat", files="fresh")
    assert layouts() == {("*", "2", "65536"): 2, ("*", "4", "65536"): 2, (".", "", ""): 2}
    assert "granted 4 for stripe_count=8" in warning(result, "layout_differs")
    assert result.merge_overhead is None


def test_requests_within_one_stripe_take_turns_on_the_osts_and_say_so(site, probe, layouts):
    site.configure(version="2.17.0")
    result = probe(osts="0,2,4,6", stripe_count=4, size="1MiB", rounds=8)
    assert layouts() == {(index, "1", str(4 * MIB)): 2 for index in "0246"}
    assert "up to 1 MiB do not reach every stripe of 4 MiB" in warning(result, "stripes_untouched")


def test_a_shared_file_keeps_its_layout_and_counts_the_stripes_of_a_round(site, probe, layouts):
    probe(stripe_count=8, stripe_size="64k", size="32k", concurrency=6, shared_file=True)
    assert layouts() == {("*", "3", "65536"): 12}
    assert site.calls("setstripe")[-1][:2] == ["-c", "8"]


@pytest.mark.parametrize(("enabled", "said"), [(1, "writes of 2 MiB or more"), (0, None)])
def test_requests_that_hybrid_io_sends_direct_are_not_called_cached(site, probe, enabled, said):
    thresholds = {"hybrid_io_write_threshold_bytes": 2 * MIB, "hybrid_io_read_threshold_bytes": 8 * MIB}
    site.show("llite/testfs-ffff9e2a4c1b3000", hybrid_io=enabled, **thresholds)
    result = probe(op="write,read", size="2MiB", cache="keep")
    assert result.settings.get("sent_direct") == said
    assert ("caches kept except for writes" in " ".join(summary(result, None, {"out": "x"}).split())) == bool(
        said
    )


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("version", "reopens"), [("2.15.4", True), ("2.16.1", True), ("2.17.0", False)])
def test_a_client_that_would_read_ahead_sees_one_read_for_each_open(
    site, cli, place, out, tmp_path, version, reopens, shared
):
    site.configure(version=version)
    options = ["--op=read", "--size=4k", "--bypass=fsync", "--files=open", "--rounds=20", "--back-to-back"]
    command = [sys.executable, "-m", "longpole", "probe", place, "--out", out, *options]
    longpole.trace([*command, *["--shared-file"] * shared], tmp_path / "t", only=[place])
    calls = [line for line in cli("show", "t", "--text").stdout.splitlines() if "/data-" in line]
    assert (sum(line.startswith("open(") for line in calls) > 20) == reopens


@pytest.mark.parametrize("files", ["kept", "fresh"])
def test_a_measured_file_that_lies_elsewhere_ends_the_run(site, probe, preload, monkeypatch, tmp_path, files):
    preload("attribute.c")
    (tmp_path / "lov").write_bytes(struct.pack("=I28x20xI20xI", 0x0BD10BD0, 5, 2))
    monkeypatch.setenv("LOV_FILE", str(tmp_path / "lov"))
    options = {"stripe_count": 2, "stripe_size": "64k", "size": "128k", "files": files, "force": True}
    assert probe(osts="2,5", **options).n == 2
    with pytest.raises(longpole.LongpoleError, match=r"on the OSTs \[5, 2\], and not on \[2, 6\]"):
        probe(osts="2,6", **options)


@pytest.mark.parametrize(("code", "reason"), [(errno.EREMOTEIO, "deactivated"), (errno.ENOBUFS, "no-create")])
def test_an_ost_that_the_metadata_server_will_not_use_has_a_plain_reason(site, probe, preload, code, reason):
    preload("refusing.c", f"-DCODE={code}")
    assert f"left out: 5 ({reason}" in warning(probe(osts="4,5"), "osts_left_out")


def test_single_stripes_are_pinned_so_that_their_osts_are_known(site, probe, layouts):
    result = probe(stripe_count=1, concurrency=2)
    low, high = map(int, result.settings["osts"].split(","))
    assert high - low == 4
    assert layouts() == {(str(low), "1", str(MIB)): 2, (str(high), "1", str(MIB)): 2}


def test_an_ost_that_refuses_or_diverts_a_file_is_left_out(site, probe, layouts):
    site.configure(refused=[1], diverted={2: 3})
    message = warning(probe(osts=range(3)), "osts_left_out")
    assert "1 (`lfs setstripe` failed" in message and "2 (Lustre put a new file elsewhere)" in message
    assert layouts() == {("0", "1", str(MIB)): 2}


@pytest.mark.parametrize(("osts", "used"), [("all", "4-5"), ("any:9", "4-5"), ("3-4", "3-4")])
def test_only_indices_leave_the_directorys_pool(site, probe, osts, used):
    site.configure(pools={"disk": [4, 5]}, default={"count": 1, "size": MIB, "pool": "disk"})
    assert probe(osts=osts).settings["osts"] == used


def test_where_layouts_are_forbidden_none_is_set_and_the_default_is_measured(site, probe, layouts):
    site.configure(restricted=True)
    assert "does not let users" in warning(probe(stripe_count="1,4"), "layout_not_set")
    assert layouts() == {(".", "1", str(4 * MIB)): 2}
    assert len(site.calls("setstripe")) == 1


def test_without_flags_the_default_layout_is_only_read(site, probe, layouts):
    site.configure(default={"count": -1, "size": MIB})
    assert probe(size="4k,2500k,9MiB").settings["layout"] == "raid0 8 x 1 MiB"
    assert layouts() == {(".", touched, str(MIB)): 2 for touched in "138"}
    assert not site.calls("setstripe")


def test_a_layout_that_varies_along_the_file_is_only_in_the_header(site, probe, layouts, reference):
    site.configure(default=(reference / "layouts/lfs-getstripe-dom-uninstantiated.txt").read_text())
    assert probe().settings["layout"] == "mdt up to 1 MiB; then raid0 all x 4 MiB"
    assert layouts() == {(".", "", ""): 2}


def test_beegfs_has_its_layout_recorded(beegfs_8, probe, layouts, monkeypatch):
    monkeypatch.setenv("LONGPOLE_LAYOUTS", "beegfs")
    assert probe(size="4MiB").settings["layout"] == "raid0 3 x 1 MiB"
    assert layouts() == {(".", "3", str(MIB)): 2}


def test_cephfs_has_its_layout_recorded(probe, layouts, monkeypatch, tmp_path):
    library = tmp_path / "ceph.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=CEPH_ATTRIBUTE, text=True, check=True
    )
    monkeypatch.setenv("LD_PRELOAD", str(library))
    monkeypatch.setenv("LONGPOLE_LAYOUTS", "cephfs")
    assert probe().settings["layout"] == "raid0 1 x 4 MiB in pool data"
    assert layouts() == {(".", "1", str(4 * MIB)): 2}


def test_a_missing_lfs_is_an_error_only_if_a_layout_was_asked_for(install, probe, layouts, monkeypatch):
    monkeypatch.setenv("LONGPOLE_LAYOUTS", "lustre")
    with pytest.raises(longpole.LongpoleError, match="`lfs` is not on the PATH"):
        probe(osts="all")
    assert "`lfs` is not on the PATH" in warning(probe(), "layout_unknown")
    assert layouts() == {(".", "", ""): 2}


def test_a_dry_run_shows_the_osts_and_sets_nothing(site, cli, place, out):
    layout = ("--osts", "any:4", "--stripe-count", "1,2", "--stripe-size", "512k")
    shown = cli("probe", place, "--out", out, *layout, "--dry-run").stdout
    assert "on OSTs 0,2,4,6" in " ".join(shown.split()) and "6 MiB of space" in " ".join(shown.split())
    assert not site.calls("setstripe") and not out.exists()


@pytest.fixture
def check(place, out):
    return lambda: longpole.check(place, out=out, size="4k", duration="1m", max_bytes="16MiB")


def test_check_compares_a_few_of_many_osts(site, check, layouts):
    site.configure(osts=dict.fromkeys(range(400), ""))
    check()
    osts = sorted(int(target) for target, _, _ in layouts())
    assert osts == list(range(osts[0], 400, 25)) and len(osts) == 16


def test_check_carries_on_where_layouts_are_forbidden(site, check, layouts):
    site.configure(restricted=True)
    assert "does not let users" in warning(check(), "layout_not_set")
    assert list(layouts()) == [(".", "1", str(4 * MIB))]


@pytest.mark.parametrize("options", [{"osts": "all"}, {"stripe_count": 4}])
def test_other_file_systems_point_to_targets(probe, options):
    with pytest.raises(longpole.InputError, match=r"only on Lustre.*`targets`"):
        probe(**options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[({"osts": text}, "Write all, any:16") for text in ("", "7-3", "any:0", "1,,2", "0-99999", "-1")],
        ({"osts": "6-9"}, "no OST 8-9. This file system has 0-7"),
        ({"osts": "0,1", "stripe_count": 4, "size": "4MiB"}, "needs as many OSTs"),
        ({"osts": "0,1", "shared_file": True}, "exactly `stripe_count`"),
        ({"osts": 0, "targets": "."}, "Leave one out"),
        ({"osts": 0, "op": "stat"}, "for write and read"),
        ({"stripe_count": 2, "stripe_size": "1MB"}, "multiple of 64 KiB"),
    ],
)
def test_a_layout_that_cannot_be_is_refused(site, probe, out, options, message):
    with pytest.raises(longpole.InputError, match=message):
        probe(**options)
    assert not out.exists()
