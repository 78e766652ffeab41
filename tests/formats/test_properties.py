import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pytest
from formats.inspection import label_rows
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_strategies
from longpole._base.errors import InputError
from longpole._base.sample_file import COLUMNS
from longpole._inputs import read_samples

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)

WORDS = [
    *[
        "1",
        "0",
        "2",
        "4096",
        "12.5",
        "1,234",
        "1.234,5",
        "-3",
        "1e999",
        "1e308",
        "nan",
        "",
        "-",
        "5 ms",
        "3µs",
        "2h",
    ],
    *[
        "ms",
        "(s)",
        "unit",
        "op",
        "read",
        "seconds",
        "time",
        "round",
        "size",
        "4k",
        "Total",
        "max",
        "timeout",
        "10:00",
    ],
    *["#", "# x", '"', '""', '"a,b"', '"a\nb"', "---", "sep=;", "\0", "\ufeff", "é", " ", "#N/A", "²", "```"],
]
REAL = [
    (Path(__file__).parent / "data" / "offsets_clat.1.log").read_bytes(),
    f'# longpole samples 1\n# pattern: "rounds"\n{",".join(COLUMNS)}\n'.encode()
    + b"0,0,n1,.,write,4096,0,1,posix,bypass,,,0,0.25,0.1,0.1,0.1,\n" * 3,
    b"time,runtime,tp\n0,1e-05,1e5\n1,2e-05,1e5\n",
    b"write complete: calloc 0.1 open 0.1 write 1.5 close 0.1 free 0.1 total 1.9\n" * 2,
    gzip.compress(b"op;lat (ms)\nread;1,5\nwrite;2,5\n", mtime=0),
    "a\tlat\n1\t2.5\n".encode("utf-16"),
]


@st.composite
def jumbled_tables(draw):
    rows = draw(st.lists(st.lists(st.sampled_from(WORDS), max_size=4), max_size=7))
    separator = draw(st.sampled_from([",", ";", "\t", " ", "|", ", "]))
    return ("\n".join(separator.join(row) for row in rows) + draw(st.sampled_from(["", "\n"]))).encode()


@st.composite
def damaged_files(draw):
    content = draw(st.sampled_from(REAL))
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(content)))
        patch = draw(st.binary(max_size=3) | st.sampled_from([*WORDS, "\n", ","]).map(str.encode))
        content = content[:at] + patch + content[at + draw(st.sampled_from([0, 1, 5, 9999])) :]
    return content


options = st.fixed_dictionaries(
    {},
    optional={
        "column": st.sampled_from(["1", "2", "3", "seconds", "op", "round"]),
        "unit": st.sampled_from(["ms", "us", "furlongs"]),
        "labels": st.sampled_from([["file"], ["op"], ["1"], ["3"]]),
        "rounds": st.booleans(),
        "decimal": st.sampled_from(".,"),
    },
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "lat.csv"


def assert_sound_or_refused(data, **chosen):
    try:
        samples = read_samples(data, **chosen)
    except InputError as error:
        assert str(error).isprintable()
        return
    assert samples.values.dtype == np.float64 and samples.values.ndim == 1
    assert len(samples.values) > 0 and np.isfinite(samples.values).all()
    assert {*samples.kinds, *chosen.get("labels", ())} <= set(samples.labels)
    for labels in samples.labels.values():
        assert len(labels.codes) == len(samples.values)
        assert len(set(labels.names)) == len(labels.names) == len(set(labels.codes))
    for column in (samples.rounds, samples.starts, samples.timed_out):
        assert column is None or len(column) == len(samples.values)


@pytest.mark.parametrize(
    "contents", [st.binary(), jumbled_tables(), damaged_files()], ids=["bytes", "words", "damage"]
)
@seeded
@given(data=st.data(), chosen=st.just({}) | options)
def test_any_file_gives_sound_samples_or_an_input_error(scratch, contents, data, chosen):
    scratch.write_bytes(data.draw(contents))
    assert_sound_or_refused(scratch, **chosen)


@seeded
@given(
    numpy_strategies.arrays(
        numpy_strategies.scalar_dtypes(), numpy_strategies.array_shapes(min_dims=0, min_side=0)
    )
    | st.lists(
        st.none() | st.floats() | st.integers() | st.timedeltas() | st.lists(st.integers(), max_size=2)
    ),
    st.just({}) | options,
)
def test_any_array_gives_sound_samples_or_an_input_error(data, chosen):
    assert_sound_or_refused(data, **chosen)


@seeded
@given(
    rows=st.lists(st.tuples(st.text('ab ,;"\n\t|é', max_size=6), st.floats(0, 1e9)), min_size=1, max_size=20),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_a_csv_writer_saves_reads_back_exactly(scratch, rows, delimiter, quoting, encoding):
    rows = [(f"<{host}>", seconds) for host, seconds in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("host", "seconds"), *rows])
    scratch.write_bytes(text.getvalue().encode(encoding))
    samples = read_samples(scratch, labels=["host"])
    assert list(zip(label_rows(samples, "host"), samples.values.tolist(), strict=True)) == rows
