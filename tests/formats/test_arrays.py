import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from formats.inspection import label_rows, warnings_of
from longpole._base.errors import InputError
from longpole._inputs import read_samples


@pytest.mark.parametrize(
    ("data", "unit"),
    [
        ([1, None, 3], None),
        ((1.0, float("nan"), 3.0), None),
        (np.array([[1], [np.nan], [3]], np.float32), None),
        (np.ma.array([1, -999, 3], mask=[False, True, False]), None),
        (np.array([1, "NaT", 3], "timedelta64[ms]"), "ms"),
        (np.ma.array(np.array([1, 2, 3], "timedelta64[us]"), mask=[False, True, False]), "us"),
        ([datetime.timedelta(seconds=1), None, datetime.timedelta(seconds=3)], "s"),
        (pd.Series([1, None, 3], dtype="Int64", name="lat_us"), "us"),
        (pd.Series(["1 ms", None, "0.003 s"]), "ms"),
        (pd.DataFrame({"rank": [0, 1, 2], "seconds": [1, None, 3]}), "s"),
    ],
)
def test_numbers_in_memory_are_read_and_their_gaps_counted(data, unit):
    samples = read_samples(data)
    assert (samples.values.tolist(), samples.unit) == ([1, 3], unit)
    assert "1 empty or NaN cell, the first at position 1" in warnings_of(samples)["empty_cells"]


def test_the_callers_array_is_not_shared():
    data = np.array([3.0, 1.0])
    assert not np.shares_memory(read_samples(data).values, data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "empty"),
        (None, "a path, a list of numbers"),
        (3.5, "a path, a list of numbers"),
        ([1, "x"], 'position 1: "x" is not a number'),
        ([True, False], "not a number"),
        ([1j, 2], "not a number"),
        ([[1, 2], [3]], "one length"),
        (np.full((3, 2), 1.5), "several columns"),
        (np.array(["2024-01-02"], "datetime64[D]"), "not a number"),
        ([1, np.inf], "position 1: the value is infinite"),
    ],
)
def test_what_is_not_a_series_of_numbers_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        read_samples(data)


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "round": [0, 0, 1],
            "op": pd.Categorical(["read", "write", "read"]),
            "host": ["a", None, "b"],
            "when": pd.to_datetime(["2024-01-02"] * 3),
            "took": np.array([5, 7, 9], "timedelta64[us]"),
        }
    )


@pytest.mark.parametrize("as_parquet", [False, True])
def test_a_frame_has_kinds_labels_and_rounds(saved, frame, as_parquet):
    if as_parquet:
        pytest.importorskip("pyarrow")
    samples = read_samples(saved(frame.to_parquet()) if as_parquet else frame, labels=["host"], rounds=True)
    assert (samples.values.tolist(), samples.unit, samples.kinds) == ([5, 7, 9], "us", ("op",))
    assert (label_rows(samples, "host"), samples.rounds.tolist()) == (["a", "", "b"], [0, 0, 1])


def test_a_damaged_parquet_file_is_refused(read, frame):
    pytest.importorskip("pyarrow")
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read(frame.to_parquet()[:-20])


def test_reading_imports_nothing_heavy():
    program = "import sys, longpole._inputs as f; f.read_samples([1, 2]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"pandas", "pyarrow", "darshan", "scipy"} & set(modules)
