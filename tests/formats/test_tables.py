import gzip
import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pytest
from formats.inspection import label_rows, warnings_of
from longpole._base.errors import InputError
from longpole._inputs import read_samples, source

CLEAN = "host,op,latency_ms\na,read,12.5\nb,write,1234.25\nc,read,0.125\n"
VALUES = [12.5, 1234.25, 0.125]
SEMICOLONS = CLEAN.replace(",", ";")

TABLES = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.replace("a,", "Zoë,").encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace("1234", "1\xa0234"),
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "quoted decimal commas": 'op,latency_ms\nread,"12,5"\nwrite,"1234,25"\nread,"0,125"\n',
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": "Latency of run 7, Monday\n\n" + CLEAN,
    "padded title": "Latency in May,,\n,,\n" + CLEAN + ",,\n",
    "metadata with numbers": "Runs,3\n\nop,latency_ms\nread,12.5\nwrite,1234.25\nread,0.125\n",
    "comments": "# it's \"new\n" + CLEAN.replace("b,", "#x,read,99\n\nb,"),
    "header in a comment": "# " + CLEAN.replace(",", " "),
    "row of units": CLEAN.replace("_ms\n", "\n,,ms\n"),
    "header of units below a title": "Results\nop,ms\nread,12.5\nwrite,1234.25\nread,0.125\n",
    "two headers": "Where,,Values\n" + CLEAN,
    "header again": CLEAN.replace("c,", "host,op,latency_ms\nc,"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "line break in a cell": CLEAN.replace("b,", '"b\n""2"",x",'),
    "units in cells": "op,latency\nread,12.5 ms\nwrite,1.23425s\nread,0.125 msec\n",
    "column of units": "op,value,unit\nread,12.5,ms\nwrite,1.23425,s\nread,0.125,ms\n",
    "no header": "a,read,12.5ms\nb,write,1234.25ms\nc,read,0.125ms\n",
    "pandas index": ",op,ms\n0,read,12.5\n1,write,1234.25\n2,read,0.125\n",
    "R table": '"op" "latency ms"\n"1" "read" 12.5\n"2" "write" 1234.25\n"3" "read" 0.125\n',
    "aligned": "op     latency (ms)\n-----  ------------\nread           12.5\nwrite  1234.25\nread  0.125\n",
    "aligned with units": "op latency\nread 12.5 ms\nwrite 1234.25 ms\nread 0.125 ms\n",
    "aligned with dates": "date op lat_ms\n"
    + "".join(f"2024-01-02 10:00:00 {row}\n" for row in ("read 12.5", "write 1234.25", "read 0.125")),
    "markdown": "```\n| op | ms |\n|---|--:|\n| read | 12.5 |\n| write | 1234.25 |\n| read | 0.125 |\n```\n",
    "clock beside it": "time,op,lat_ms\n0.1,read,12.5\n0.2,write,1234.25\n0.3,read,0.125\n",
}
COLUMNS = {
    "bare": "12.5\n1234.25\n0.125\n",
    "decimal commas": "value\n12,5\n1234,25\n0,125\n",
    "thousands commas": "value\n12.5\n1,234.25\n0.125\n",
    "thousands spaces": "value\n12,5\n1 234,25\n0,125\n",
    "title with a number": "Results of run 7\n12.5\n1234.25\n0.125\n",
    "title and header": "Run 7, on Monday\nvalue\n12.5\n1234.25\n0.125\n",
    "numbered": "1 12.5\n2 1234.25\n3 0.125\n",
    "x and y": "x,y\n1,12.5\n2,1234.25\n3,0.125\n",
    "unix times": "1700000000,12.5\n1700000007,1234.25\n1700000009,0.125\n",
    "dates named time": "event_time,response_code,latency\n9:00,200,12.5\n9:01,200,1234.25\n9:02,404,0.125\n",
    "pandas series": ",0\n0,12.5\n1,1234.25\n2,0.125\n",
    "pandas series without index": "0\n12.5\n1234.25\n0.125\n",
    "double spaced": "12.5\r\r\n1234.25\r\r\n0.125\r\r\n",
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    samples = read(TABLES[form])
    assert (samples.values.tolist(), samples.unit) == (VALUES, "ms")
    assert (samples.kinds, samples.warnings) == (("op",), ())
    assert label_rows(samples, "op") == ["read", "write", "read"]


@pytest.mark.parametrize("form", COLUMNS)
def test_a_column_reads_the_same_however_it_was_saved(read, form):
    samples = read(COLUMNS[form])
    assert (samples.values.tolist(), samples.unit, samples.warnings) == (VALUES, None, ())


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        *[("latency (ms)", "ms"), ("lat_us", "us"), ("seconds", "s"), ("Time [µs]", "us"), ("t/s", "s")],
        *[("latencyNs", "ns"), ("time (min)", "min"), ("bw (MiB/s)", "MiB/s"), ("sep=,\nnanoseconds", "ns")],
        *[("lat_min", None), ("ops_per_sec", None), ("mb_s", None), ("level (m)", None), ("day", None)],
    ],
)
def test_a_header_gives_the_unit_only_where_it_names_one(read, header, unit):
    assert read(f"{header}\n1.5\n2.5\n").unit == unit


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("latency\n", "no rows of data"),
        (bytes(range(256)) * 4, "binary file"),
        (b"PK\x03\x04rest", "Save the sheet as CSV"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-8] + bytes(8), "damaged gzip"),
        ('{"a": [1, 2]}', "JSON"),
        ("a,b\n1.5,2.5\n3.5,4.5\n", r'--column: "a" \(1.5\), "b" \(2.5\)'),
        ("read_ms,write_ms\n1.5,2.5\n3.5,4.5\n", "several columns"),
        ("time,iops\n1,250\n2,260\n", "several columns"),
        ("12,5\n13,25\n", 'line 1: "12,5" could be one number or two columns.*--decimal'),
        ("op;lat\nread;987\nread;1,234\n", 'line 3: "1,234".*--decimal'),
        ("op;lat\nread;1,5\nread;2.5\n", 'line 3: "2.5".*decimal mark is ","'),
        ("op,lat\nread,1,5\nread,2,25\n", "line 1: the header has 2 names.*commas are decimal"),
        ("op,lat\nread,1,5\nread,2\nread,3\n", "line 2.*3 cells"),
        ("op,lat,n\nread,1,5\nread,2\nread,3,4\nread,3,4\n", "line 3.*2 cells"),
        ("lat\ntimeout\n1.5\n2.5\n", 'line 2: "timeout" is not a number'),
        ("lat\n1.5\n\n# note\n1m30s\n2.5\n", 'line 5: "1m30s" is not a number'),
        ("\uff11\uff12\n1.5\n2.5\n", "line 1.*is not a number"),
        ("about 12.5\n1.5\n2.5\n", 'line 1: "about 12.5" is not a number'),
        ("lat\n1.5\n2.5 parsecs\n3\n", 'line 3: "2.5 parsecs"'),
        ("lat\n1.5 ms\n2.5\n", 'line 3: "2.5" has no unit.*--unit'),
        ("lat\n1.5 ms\n2.5 MB/s\n", "line 3.*cannot be converted"),
        ("lat\n1.5\n\ninf\n", "line 4: the value is infinite"),
        ("lat_ms\n1.5\n-1\n", "line 3: -1 ms is a negative time"),
        ("latency,iops\n,5\n,7\n", 'no values in column "latency"'),
        ('op,lat\nread,1\n"read,2\nread,3\n', "line 3: a quote opens"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_the_options_settle_what_was_ambiguous(read):
    assert read("12,5\n13,25\n", decimal=",").values.tolist() == [12.5, 13.25]
    assert read("12,5\n13,25\n", column="2").values.tolist() == [5, 25]
    assert read("op;lat\nread;987\nread;1,234\n", decimal=".").values.tolist() == [987, 1234]
    assert read("a,B b\n1.5,2.5\n3.5,4.5\n", column="b_B").values.tolist() == [2.5, 4.5]
    assert read("lat\n1.5 s\n2.5\n", unit="s").values.tolist() == [1.5, 2.5]


def test_a_declared_unit_fills_a_gap_but_never_overrides(read):
    assert read("1\n2\n", unit="msec").unit == "ms"
    with pytest.raises(InputError, match="in ms, but --unit says s"):
        read(CLEAN, unit="s")


@pytest.mark.parametrize(
    ("content", "code", "says"),
    [
        (
            CLEAN + "d,read,\ne,read,NaN\nf,trim,#N/A\n",
            "empty_cells",
            "3 empty or NaN cells, the first at line 5",
        ),
        ('x\n12.5\n\n1234.25\n""\n\n0.125\n', "empty_cells", "3 empty cells"),
        (CLEAN + "Total,,1246.875\nMean:,,415.625\n", "summary_rows", "2 summary rows (line 5, 6)"),
        ("x\n12.5\n1234.25\n0.125\nTotal: 1246.875\n", "summary_rows", "line 5"),
        (CLEAN + "d,re", "cut_short", "cut short"),
    ],
)
def test_rows_that_are_left_out_are_counted(read, content, code, says):
    samples = read(content)
    assert samples.values.tolist() == VALUES
    assert says in warnings_of(samples)[code]
    assert all(set(labels.names) == {"read", "write"} for labels in samples.labels.values())


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("x\n1\n-2\n", "negative_values"),
        ("x\n987\n1.234\n", "decimal_assumed"),
    ],
)
def test_doubtful_values_are_kept_with_a_warning(read, content, code):
    samples = read(content)
    assert len(samples.values) == content.count("\n") - 1
    assert list(warnings_of(samples)) == [code]


def test_a_sum_below_the_last_row_is_no_straggler(read):
    samples = read("op,seconds\nread,3\nread,1\nwrite,4\nread,1\nwrite,5\n,14\n")
    assert (samples.values.tolist(), list(warnings_of(samples))) == ([3, 1, 4, 1, 5], ["possible_total"])
    assert samples.labels["op"].names == ("read", "write")


def test_a_phase_named_total_is_data(read):
    samples = read("phase,seconds\nopen,1\ntotal,3\nopen,2\ntotal,5\n")
    assert label_rows(samples, "phase") == ["open", "total", "open", "total"]


def test_kinds_are_loaded_unasked_and_other_labels_on_request(read):
    table = "OST,Block Size,Threads,node,seconds\n007,4k,1.0,a,1\n12,4096,2,b,2\n"
    samples = read(table, labels=["target", "Threads"])
    assert samples.kinds == ("block_size", "Threads")
    assert {name: label_rows(samples, name) for name in samples.labels} == {
        "block_size": ["4k", "4k"],
        "Threads": [1, 2],
        "target": [7, 12],
    }
    with pytest.raises(InputError, match=r'no column "rack"\. Its columns are "OST", "Block Size"'):
        read(table, labels=["rack"])
    with pytest.raises(InputError, match='no column "round"'):
        read(table, rounds=True)


def test_several_files_are_converted_to_one_unit_and_share_no_round(saved):
    paths = [
        saved("round,op,lat_ms\n0,read,1.5\n1,read,2\n", "a.csv"),
        saved("round,seconds\n0,0.25\n", "b.csv"),
    ]
    samples = read_samples(paths, labels=["file"], rounds=True)
    assert (samples.values.tolist(), samples.unit) == ([1.5, 2, 250], "ms")
    assert samples.rounds.tolist() == [0, 1, 2]
    assert label_rows(samples, "op") == ["read", "read", ""]
    assert label_rows(samples, "file") == [str(paths[0]), str(paths[0]), str(paths[1])]
    with pytest.raises(InputError, match=r"c\.csv has no unit"):
        read_samples([*paths, saved("1\n", "c.csv")])
    with pytest.raises(InputError, match="named twice"):
        read_samples([*paths, paths[0]])


@pytest.mark.parametrize("encode", [str.encode, lambda text: gzip.compress(text.encode("utf-16"), 1)])
def test_a_file_of_many_blocks_reads_exactly_and_names_its_lines(read, encode):
    values = np.random.default_rng(0).lognormal(size=120_000)
    text = "host,seconds\r\n" + "".join(
        f"n{row % 999},{value!r}\r\n" for row, value in enumerate(values.tolist())
    )
    samples = read(encode(text), labels=["host"])
    assert np.array_equal(samples.values, values)
    assert label_rows(samples, "host") == [f"n{row % 999}" for row in range(len(values))]
    with pytest.raises(InputError, match="line 120002"):
        read(encode(text + "n1,inf\r\n"))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_read_after_its_parent(saved):
    path = saved("1.5\n" * 200_000)
    read_samples(path)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert len(pool.apply_async(read_samples, [path]).get(60).values) == 200_000


def test_a_truncated_gzip_gives_its_whole_rows(read):
    values = np.random.default_rng(0).random(2000).tolist()
    samples = read(gzip.compress("".join(f"{value}\n" for value in values).encode())[:9000])
    assert 500 < len(samples.values) < 2000
    assert samples.values.tolist() == values[: len(samples.values)]
    assert list(warnings_of(samples)) == ["cut_short"]


def test_pipes_and_standard_input_are_read():
    reading, writing = os.pipe()
    os.write(writing, gzip.compress(CLEAN.encode()))
    os.close(writing)
    assert read_samples(f"/dev/fd/{reading}").values.tolist() == VALUES
    os.close(reading)
    program = "from longpole._inputs import read_samples; print(read_samples('-').values.tolist())"
    assert subprocess.check_output([sys.executable, "-c", program], input=CLEAN, text=True) == f"{VALUES}\n"


def test_what_is_past_the_limits_is_refused(saved, read, monkeypatch):
    huge = saved(CLEAN)
    os.truncate(huge, source.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 8 GiB"):
        read_samples(huge)
    with pytest.raises(InputError, match="line longer than the limit of 1 MiB"):
        read("1\n" + "1," * source.MAX_LINE_BYTES)
    monkeypatch.setattr("longpole._inputs.source.MAX_ROWS", 2)
    with pytest.raises(InputError, match="limit of 2 lines"):
        read(CLEAN)


def test_a_missing_file_and_a_folder_are_input_errors(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_samples(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_samples(tmp_path)


def test_every_reference_sample_reads_exactly(reference):
    units = {"value": None, "seconds": "s", "microseconds": "us", "nanoseconds": "ns"}
    paths = [*reference.glob("fits/*.csv"), *reference.glob("latency/*.csv")]
    assert len(paths) > 30
    for path in paths:
        header, *lines = path.read_text().split()
        samples = read_samples(path)
        assert (samples.values.tolist(), samples.unit) == ([float(line) for line in lines], units[header]), (
            path
        )
        assert not samples.warnings, path


@pytest.mark.parametrize(
    ("header", "column", "unit"),
    [
        ("IO lat us [min],x", "IO lat us [min]", "us"),
        ("lat_us_min,x", "lat_us_min", "us"),
        ("lat (min) (ms),x", "1", "ms"),
        ("time_s_min,x", "1", "s"),
        ("bandwidth (min),x", "1", None),
        ("latency (min),latency (max)", "latency (min)", None),
        ("latency (min),size (max)", "latency (min)", "min"),
    ],
)
def test_min_is_minutes_only_where_nothing_makes_it_a_minimum(read, header, column, unit):
    assert read(f"{header}\n1.5,7\n2.5,8\n", column=column).unit == unit


def test_a_unit_may_stand_in_a_column_named_for_the_values(read):
    samples = read("size,size_unit,lat_unit,lat\n4,KiB,ms,1.5\n4,KiB,s,2\n")
    assert (samples.values.tolist(), samples.unit) == ([1.5, 2000], "ms")


def test_counts_of_hosts_are_kept_apart(read):
    assert read("hosts,seconds\n1,1.5\n4,2.5\n").kinds == ("hosts",)
    assert read("hosts,seconds\nn1,1.5\nn4,2.5\n").kinds == ()


def test_durations_are_samples(read):
    samples = read("JobID|Elapsed\n7|00:01:30\n9|1-00:00:00\n")
    assert (samples.values.tolist(), samples.unit) == ([90, 86400], "s")


@pytest.mark.parametrize("value", ["18446744073709551615", "18446744073709549000", "4294967295", "1.77e12"])
def test_what_no_request_can_take_is_left_out(read, value):
    samples = read(f"{CLEAN}d,read,{value}\n")
    assert samples.values.tolist() == VALUES
    assert "line 5" in warnings_of(samples)["impossible_values"]


@pytest.mark.parametrize(("title", "good", "bad"), [("status", "ok", "failed"), ("errno", "0", "5")])
def test_failed_rows_of_any_table_are_left_out(read, title, good, bad):
    samples = read(f"{title},lat_ms\n{good},12.5\n{bad},-1\n{good},2.5\n")
    assert samples.values.tolist() == [12.5, 2.5]
    assert f"1 failed request ({bad})" in warnings_of(samples)["failed_requests"]


def test_a_few_negative_times_are_left_out_and_counted(read):
    samples = read("lat_ms\n1.5\n-1\n2.5\n3.5\n")
    assert (samples.values.tolist(), samples.warnings[0].code) == ([1.5, 2.5, 3.5], "impossible_values")
