"""Gates must see the requests that failed, and the runs that left nothing."""

from pathlib import Path

import pytest
from longpole._inputs import read_runs, read_samples


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("error", "", "EIO"),
        ("Error", "none", "Input/output error"),
        ("errno", "0", "5"),
        ("status", "ENDED", "timed out"),
        ("status", "200", "503"),
        ("success", "True", "False"),
    ],
)
def test_a_column_of_errors_marks_the_requests_that_failed(tmp_path, column, good, bad):
    rows = [f"latency_ms,{column}", f"5,{good}", f"0.1,{bad}", f"-1,{bad}", f",{bad}", f"NA,{good}"]
    (tmp_path / "a.csv").write_text("\n".join(rows) + "\n")
    samples = read_samples(tmp_path / "a.csv", attempts=True)
    assert samples.values.tolist() == [5, 0.1, 0, 0, 0]
    assert samples.attempts.failed.tolist() == [False, True, True, True, False]
    assert samples.attempts.blank.tolist() == [False, False, False, False, True]


@pytest.mark.parametrize("moment", ["2026-03-01 12:00:0{}", "177236640{}"])
def test_several_files_share_one_clock(tmp_path, moment):
    for name, seconds in (("a.csv", (0, 2)), ("b.csv", (1, 3))):
        rows = (f"{moment.format(second)},1.5\n" for second in seconds)
        (tmp_path / name).write_text("timestamp,latency_ms\n" + "".join(rows))
    clock = read_samples([tmp_path / "a.csv", tmp_path / "b.csv"], attempts=True, clock=True).attempts.clock
    assert (clock - clock[0]).tolist() == [0, 2, 1, 3]


def test_only_a_file_named_like_an_output_is_a_run_that_left_nothing(tmp_path):
    (tmp_path / "job-9.out").write_text((Path(__file__).parents[1] / "outputs/data/ior.txt").read_text())
    for name in ("job-10.out", "job-9.err", "README"):
        (tmp_path / name).write_text("srun: error: task 0: Killed\n")
    assert [Path(run.source).name for run in read_runs(tmp_path).blanks] == ["job-10.out"]
