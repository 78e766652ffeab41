import csv
import io
import subprocess
import sys

import pytest
from formats.inspection import label_rows, warnings_of
from longpole._base.errors import InputError
from longpole._inputs import read_samples

TARGET = "=ost #1, 50%"


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    """The text of a file from the real probe: three rounds of two writes, and of two reads."""
    folder = tmp_path_factory.mktemp("probed")
    (folder / TARGET).mkdir()
    options = [
        "--op",
        "write,read",
        "--size",
        "4k",
        "--rounds",
        "3",
        "--concurrency",
        "2",
        "--target",
        TARGET,
    ]
    argv = [sys.executable, "-m", "longpole", "probe", folder, "--out", folder / "lat.csv", *options]
    subprocess.run(argv, check=True, capture_output=True)
    return (folder / "lat.csv").read_text()


def without_comments(text):
    return "".join(line for line in text.splitlines(keepends=True) if not line.startswith("#"))


def seconds_in(text):
    return [float(row["seconds"]) for row in csv.DictReader(io.StringIO(without_comments(text)))]


def saved_by_a_spreadsheet(text):
    saved = io.StringIO()
    for row in csv.reader(io.StringIO(text)):
        cells = [cell.replace(".", ",") if cell[:1].isdigit() else cell for cell in row]
        csv.writer(saved, delimiter=";").writerow(cells + [""] * (18 - len(cells)))
    return "\ufeff" + saved.getvalue()


@pytest.mark.parametrize("resave", [str, without_comments, saved_by_a_spreadsheet])
def test_samples_keep_their_meaning_when_saved_again(read, probed, resave):
    samples = read(resave(probed), labels=["target"], rounds=True)
    assert (samples.values.tolist(), samples.unit, samples.warnings) == (seconds_in(probed), "s", ())
    assert samples.kinds == ("op", "bytes", "concurrency", "api", "cache")
    assert sorted(label_rows(samples, "op")) == ["read"] * 6 + ["write"] * 6
    assert (samples.labels["bytes"].names, samples.labels["target"].names) == ((4096,), (TARGET,))
    assert len(samples.starts) == len(samples.rounds) == 12
    assert samples.settings.get("pattern") == (None if resave is without_comments else "rounds")


def test_failed_requests_are_left_out_and_timed_out_ones_marked(read, probed):
    *lines, failed, hung = probed.splitlines()
    samples = read("\n".join([*lines, failed + "ENOSPC", hung + "timeout", ""]))
    expected = seconds_in(probed)
    assert samples.values.tolist() == expected[:-2] + expected[-1:]
    assert samples.timed_out.tolist() == [False] * 10 + [True]
    assert "1 failed request (ENOSPC)" in warnings_of(samples)["failed_requests"]


def test_a_half_written_row_is_never_read(read, probed):
    for lost in range(2, len(probed.splitlines()[-1]) + 1):
        samples = read(probed[:-lost])
        assert samples.values.tolist() == seconds_in(probed)[:-1]
        assert list(warnings_of(samples)) == ["cut_short"]


def test_a_newer_format_is_refused(read, probed):
    with pytest.raises(InputError, match=r'version "2".*upgrade'):
        read(probed.replace("samples 1", "samples 2"))


def test_back_to_back_requests_have_no_rounds(cli, tmp_path):
    cli("probe", ".", "--out", "lat.csv.gz", "--size", "4k", "--rounds", "5", "--back-to-back")
    assert len(read_samples(tmp_path / "lat.csv.gz").values) == 5
    with pytest.raises(InputError, match="--back-to-back"):
        read_samples(tmp_path / "lat.csv.gz", rounds=True)


def test_runs_with_other_settings_are_never_pooled(saved, read, probed):
    elsewhere = probed.replace('# filesystem: "', '# filesystem: "other-').replace(
        'directory: "', 'directory: "/x'
    )
    samples = read_samples([saved(probed, "a.csv"), saved(elsewhere, "b.csv")])
    assert samples.kinds[-1] == "filesystem"
    assert samples.labels["filesystem"].codes.tolist() == [0] * 12 + [1] * 12
    assert list(warnings_of(samples)) == ["files_differ"]
    assert "filesystem" not in samples.settings
    with pytest.raises(InputError, match="joins runs that differ in directory"):
        read(probed + elsewhere)


def test_like_runs_joined_in_one_file_share_no_round(read, probed):
    samples = read(probed + probed, rounds=True)
    assert samples.values.tolist() == seconds_in(probed) * 2
    assert not set(samples.rounds[:12]) & set(samples.rounds[12:])
