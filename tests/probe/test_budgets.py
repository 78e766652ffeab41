"""Limits, and what is refused before anything is measured."""

import subprocess
import sys

import pytest
from longpole._base.errors import InputError
from longpole._features.probe.arguments import probe

GIB = 2**30


@pytest.mark.parametrize("back_to_back", [False, True])
@pytest.mark.parametrize("op", ["write", "read"])
def test_the_byte_budget_counts_set_up_and_is_never_exceeded(place, out, op, back_to_back):
    result = probe(
        place, out=out, op=op, size="4k", concurrency=3, max_bytes="1MiB", back_to_back=back_to_back
    )
    assert result.stopped == "max_bytes"
    assert 2**20 - 3 * 4096 < result.bytes_moved <= 2**20
    assert result.n * 4096 < result.bytes_moved


@pytest.mark.parametrize("budget", [{"max_bytes": "40k"}, {"duration": "200ms"}])
def test_a_budget_that_cuts_the_rounds_short_says_so(slowfs, out, budget):
    result = probe(slowfs(latency_us=5000).path, out=out, size="4k", rounds=1000, **budget)
    assert 0 < result.n < 1000
    assert [warning.code for warning in result.warnings] == ["cut_short"]


def test_steps_that_never_had_a_turn_are_counted(slowfs, out):
    result = probe(slowfs().path, out=out, size="4k,8k,1MiB", max_bytes="100k")
    assert [step.n for step in result.steps] == [1, 1, 0]
    assert [warning.code for warning in result.warnings] == ["unmeasured"]


def test_an_untried_step_that_cannot_fit_the_duration_is_not_even_set_up(slowfs, out):
    result = probe(slowfs(servers=1, latency_us=200_000).path, out=out, size="4k,32MiB", duration="3s")
    assert (result.stopped, result.bytes_moved) == ("duration", 2 * 4096)
    assert "unmeasured" in [warning.code for warning in result.warnings]


def test_no_round_follows_a_set_up_that_used_up_the_duration(slowfs, out):
    fs = slowfs(servers=1, latency_us=100_000)
    result = probe(fs.path, out=out, size="4k", concurrency="1,16", duration="1500ms")
    assert (result.stopped, [step.n for step in result.steps]) == ("duration", [1, 0])


def test_a_first_round_that_outlasts_the_duration_is_made_with_a_warning(slowfs, out):
    result = probe(slowfs(latency_us=1_100_000).path, out=out, size="4k", duration="100ms")
    assert result.n == 1 and [warning.code for warning in result.warnings] == ["overran"]


def test_default_budgets_give_way_to_explicit_rounds(place, out):
    limits = probe(place, out=out, size="64MiB", rounds=4000, interval="1m", dry_run=True).limits
    assert limits.max_bytes >= 250 * GIB and limits.duration > 4000 * 60


def test_a_run_with_no_limits_gets_safe_ones(place, out):
    limits = probe(place, out=out, size="64MiB", dry_run=True).limits
    assert (limits.rounds, limits.duration, limits.max_bytes) == (1000, 60, 16 * GIB)


@pytest.mark.parametrize(("op", "moved"), [("write", 64), ("write,read", 128)])
def test_a_long_duration_alone_writes_at_most_64_gib(place, out, op, moved):
    limits = probe(place, out=out, op=op, duration="12h", dry_run=True).limits
    assert (limits.max_written, limits.max_bytes, limits.paced) == (64 * GIB, moved * GIB, True)


@pytest.mark.parametrize("amount", [{"rounds": 10**6}, {"interval": "1ms"}, {"max_bytes": "1TiB"}])
def test_an_amount_or_an_interval_lifts_that_limit(place, out, amount):
    limits = probe(place, out=out, duration="12h", dry_run=True, **amount).limits
    assert limits.max_written > 900 * GIB and not limits.paced


def test_requests_are_paced_so_that_they_span_the_duration(place, out, tmp_path):
    (tmp_path / "input").write_bytes(b"x" * 20 * 4096)
    # A lone thread would make a millisecond's worth of rounds at a time.
    options = {"op": "read", "size": "4k", "concurrency": 2, "read_from": tmp_path / "input"}
    result = probe(place, out=out, duration="3s", **options)
    # Unpaced, the twenty reads would take a millisecond. Load can only make the run longer.
    assert result.limits.paced and result.n <= 20 and result.seconds > 2


def test_a_probe_does_without_numpy(place, out):
    argv = [sys.executable, "-v", "-m", "longpole", "probe", place, "--rounds", "5", "--out", out]
    imports = subprocess.run(argv, capture_output=True, text=True, check=True).stderr
    assert "import 'click'" in imports
    assert "import 'numpy'" not in imports


def test_a_dry_run_writes_nothing(cli, place, out):
    before = place.stat().st_mtime_ns
    shown = cli("probe", place, "--out", out, "--size", "512KiB..2MiB", "--rounds", 7, "--dry-run").stdout
    assert "7 rounds" in shown and "3.5 MiB of space" in " ".join(shown.split())
    assert place.stat().st_mtime_ns == before and not out.exists()


def test_too_little_space_is_found_beforehand(small_disk, out):
    with pytest.raises(InputError, match=r"not enough free space.*--size.*--concurrency"):
        probe(small_disk, out=out, size="1MiB", concurrency=2)
    assert not any(small_disk.iterdir()) and not out.exists()


def test_an_existing_file_is_replaced_only_by_force(cli, place, out, rows):
    out.write_text("precious\n" * 10_000)
    assert "--force" in cli("probe", place, "--out", out, "--rounds", 1, code=2).stderr
    cli("probe", place / "missing", "--out", out, "--force", code=2)
    assert out.read_text() == "precious\n" * 10_000
    cli("probe", place, "--out", out, "--rounds", 1, "--force")
    assert len(rows(out)) == 1


def test_an_empty_file_as_mktemp_makes_is_filled(place, out):
    out.touch()
    assert probe(place, out=out, size="4k", rounds=1).n == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"size": "lots"}, "not a size"),
        ({"size": 0}, "--size must be a whole number of at least 1"),
        ({"size": "1MiB..4k"}, "go up"),
        ({"size": "4,096"}, "without commas"),
        ({"size": "1,048,576"}, "without commas"),
        ({"size": "100PiB"}, "not enough"),
        ({"size": []}, "nothing to measure"),
        ({"op": "append"}, '"write", "read"'),
        ({"rounds": 0}, "--rounds must be a whole number of at least 1"),
        ({"rounds": 1.5}, "not a whole number"),
        ({"concurrency": -1}, "--concurrency must be a whole number from 1"),
        ({"duration": 0}, "longer than zero"),
        ({"max_bytes": "4k"}, "does not allow one round"),
        ({"cache": "keep", "bypass": "direct"}, "contradicts"),
        ({"back_to_back": True, "interval": 1}, "contradicts"),
        ({"bypass": "direct", "size": 1000}, "multiple of 512"),
        ({"op": "read", "files": "fresh"}, "for writes"),
        ({"targets": "missing"}, "missing: No such file"),
        ({"targets": [".", "../place"]}, "same directory"),
        ({"targets": [""]}, "empty"),
        ({"out": "/dev/stdout"}, "not a file"),
        ({"out": "/no/such/folder/samples.csv"}, "cannot save samples"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_nothing(place, out, arguments, cause):
    with pytest.raises(InputError, match=cause):
        probe(place, **{"out": out, **arguments})
    assert not any(place.iterdir()) and not out.exists()
