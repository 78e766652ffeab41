import bz2
import gzip
import lzma
import os
import sys
import tracemalloc
from importlib import import_module
from pathlib import Path

import longpole
import pytest
from longpole import InputError
from longpole._inputs import read_runs, read_samples, source

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

PACKERS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": zstd.compress}
TABLE = "host,latency (µs)\nZoë,12.5\nRené,1234.25\n"
OUTPUTS = Path(__file__).parents[1] / "outputs" / "data"
STRACE = '7 1772445600.000000 openat(AT_FDCWD, "/f", O_WRONLY|O_CREAT, 0644) = 3 <0.000050>\n'
STRACE += '7 1772445600.000100 write(3, "x"..., 4096) = 4096 <0.000050>\n'


@pytest.mark.parametrize("packer", PACKERS)
def test_every_reader_unpacks_by_content(saved, packer):
    table = saved(PACKERS[packer](TABLE.encode()), "table")
    assert read_samples(table).values.tolist() == [12.5, 1234.25]
    assert [run.metrics[0].value for run in read_runs(table).runs] == [12.5e-6, 1234.25e-6]
    shown = longpole.show(saved(PACKERS[packer](STRACE.encode()), "calls")).to_dict()
    assert shown["files"] == longpole.show(saved(STRACE, "plain")).to_dict()["files"] != []


@pytest.mark.parametrize("packer", PACKERS)
def test_archives_that_were_joined_or_piped_are_read_whole(packer):
    reading, writing = os.pipe()
    os.write(writing, PACKERS[packer](b"1.5\n") + PACKERS[packer](b"2.5\n"))
    os.close(writing)
    assert read_samples(f"/dev/fd/{reading}").values.tolist() == [1.5, 2.5]
    os.close(reading)


def test_a_suffix_does_not_decide(saved):
    assert read_samples(saved(TABLE, "lat.csv.gz")).values.tolist() == [12.5, 1234.25]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_an_encoding_keeps_units_and_names(read, encoding):
    samples = read(TABLE.encode(encoding), labels=["host"])
    assert (samples.unit, samples.labels["host"].names) == ("us", ("Zoë", "René"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(read, encoding):
    text = "host,ms\n" + "n1,1.5\n" * 400_000 + "Zoë,2.5\n"
    assert read(text.encode(encoding), labels=["host"]).labels["host"].names == ("n1", "Zoë")


@pytest.mark.parametrize("reader", [read_samples, read_runs])
def test_an_oversized_archive_is_refused_before_it_fills_memory(saved, monkeypatch, reader):
    monkeypatch.setattr(source, "MAX_TEXT_BYTES", 60 << 20)
    monkeypatch.setattr(source, "MAX_ROWS", 15_000_000)
    path = saved(gzip.compress(b"1.5\n" * (1 << 18)) * 64)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limit"):
            reader(path)
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()


def test_a_long_archive_within_the_limits_is_read_whole(saved, monkeypatch):
    monkeypatch.setattr(source, "MAX_ROWS", 1 << 20)
    assert len(read_samples(saved(gzip.compress(b"1.5\n" * (1 << 18)) * 4)).values) == 1 << 20


@pytest.mark.parametrize(
    ("sample", "message"),
    [("osu-latency.txt", "osu's report"), ("ior.txt", "savePerOpDataCSV"), ("fio.json", "write_lat_log")],
)
def test_a_report_is_never_taken_for_a_table_of_samples(sample, message):
    with pytest.raises(InputError, match=message):
        read_samples(OUTPUTS / sample)


def test_a_trace_is_neither_samples_nor_runs(saved):
    for reader in (read_samples, read_runs):
        with pytest.raises(InputError, match="is strace's output"):
            reader(saved(STRACE))


@pytest.mark.parametrize(
    "line",
    [
        "64 bytes from n1: icmp_seq={0} ttl=64 time=0.{0}5 ms",
        "2026-03-0{0} 10:00:00 INFO wrote {0}7 files in 3.{0} s",
        "2026-03-0{0} wrote {0}7 in 3.{0}",
        "epoch: {0}, loss: 0.{0}5, steps: 1{0}",
        "bs=4k qd={0} lat 1.{0}",
    ],
)
def test_a_program_s_messages_are_no_table(saved, line):
    path = saved("".join(line.format(row) + "\n" for row in range(1, 9)))
    for reader in (read_samples, read_runs):
        with pytest.raises(InputError, match="no regular table"):
            reader(path)


def test_a_column_of_messages_can_be_named(read):
    assert read("step 1 of 2 took 1.5 s\nstep 2 of 2 took 2.5 s\n", column="6").values.tolist() == [1.5, 2.5]


def test_a_longer_row_is_no_header(read):
    with pytest.raises(InputError, match="line 2 has more cells"):
        read("who,n,rate,time\nall,9,8.5,1.5\n0,2.5\n1,3.5\n2,4.5\n")


def test_a_lone_row_of_numbers_is_read_like_a_column(saved):
    runs = read_runs(saved("12.5 13.5 12.9 14.5 11.5\n")).runs
    assert [(one.name, one.value) for run in runs for one in run.metrics] == [
        ("value", value) for value in (12.5, 13.5, 12.9, 14.5, 11.5)
    ]


def test_numbers_that_nothing_names_are_no_runs(saved):
    with pytest.raises(InputError, match="neither a header nor dates"):
        read_runs(saved("8 2 float 12.5 0.5\n16 4 float 13.5 0.7\n32 8 float 12.9 0.9\n"))


@pytest.mark.parametrize("shift", range(3))
def test_a_character_may_span_two_blocks(read, shift):
    text = "host,ms" + " " * shift + "\n" + "€€€€€€€€€€,1\n" * 40_000
    assert read(text.encode(), labels=["host"]).labels["host"].names == ("€" * 10,)


def test_what_a_crash_left_at_the_end_does_not_change_the_encoding(read):
    assert read(TABLE.encode() + bytes(4096), labels=["host"]).labels["host"].names == ("Zoë", "René")
