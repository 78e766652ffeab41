"""Darshan logs, from their counters."""

import json
import zlib
from pathlib import Path

import longpole
import pytest
from forecast.worlds import codes

KIB, MIB = 1 << 10, 1 << 20


@pytest.fixture
def examples():
    return Path(pytest.importorskip("darshan").__file__).parent / "tests" / "input"


@pytest.fixture
def log(tmp_path):
    """As darshan-parser prints a job of 100 s. A record is its module, rank, path and counters."""

    def write(*records, ranks=64):
        lines = ["# darshan log version: 3.41", "# exe: ./job", f"# nprocs: {ranks}", "# run time: 100"]
        for module, rank, path, counters in records:
            prefix, number = module.replace("-", ""), zlib.crc32(path.encode())
            rows = [f"{prefix}_{name}\t{value}" for name, value in counters.items()]
            lines += [f"{module}\t{rank}\t{number}\t{row}\t{path}\t/s\tlustre" for row in rows]
        (tmp_path / "job.txt").write_text("\n".join([*lines, ""]))
        return tmp_path / "job.txt"

    return write


def moved(side, count, size, seconds, consecutive=1.0, sequential=1.0, extent=None, **more):
    done, sizes = "WRITTEN" if side == "WRITE" else side, "1K_10K" if size < MIB else "1M_4M"
    return {
        **{f"{side}S": count, f"SIZE_{side}_{sizes}": count, f"BYTES_{done}": count * size, "OPENS": 1},
        **{f"CONSEC_{side}S": int(consecutive * count), f"SEQ_{side}S": int(sequential * count)},
        **{f"MAX_BYTE_{done}": (extent or count * size) - 1, f"F_{side}_TIME": seconds, **more},
    }


def own(counters, module="POSIX"):
    return [(module, rank, f"/s/out.{rank}", counters) for rank in range(4)]


def striped(count):
    return "LUSTRE", -1, "/s/all", {"STRIPE_SIZE": MIB, **{f"OST_ID_{n}": n for n in range(count)}}


PATTERNS = {
    "small_writes": own(moved("WRITE", 10_000, 4 * KIB, 50)),
    "small_reads": own(moved("READ", 10_000, 4 * KIB, 50), "STDIO"),
    "strided_requests": own(moved("READ", 10_000, 2 * KIB, 50, 0, extent=40 * MIB)),
    "random_requests": own(moved("READ", 10_000, 4 * KIB, 50, 0, 0.5)),
    "repeated_reads": own(moved("READ", 100, 2 * MIB, 50, extent=2 * MIB)),
    "repeated_writes": own(moved("WRITE", 100, 2 * MIB, 50, extent=2 * MIB)),
    "needless_syncs": own(moved("WRITE", 1000, 4 * KIB, 50, FSYNCS=1000)),
    "reopening": own({"OPENS": 1000, "F_META_TIME": 50}),
    "small_files": [
        ("POSIX", 0, f"/s/{n}", moved("READ", 1, 4 * KIB, 0.1, F_META_TIME=0.4)) for n in range(100)
    ],
    "independent_io": [("POSIX", -1, "/s/all", moved("WRITE", 10**6, 4 * KIB, 200, 0))],
    "stragglers": own(moved("WRITE", 100, 2 * MIB, 50, F_MAX_WRITE_TIME=40, MAX_WRITE_TIME_SIZE=2 * MIB)),
    "one_rank_io": own(moved("WRITE", 100, 2 * MIB, 50))[:1],
    "imbalance": [*own(moved("WRITE", 10, 2 * MIB, 5))[1:], own(moved("WRITE", 100, 2 * MIB, 50))[0]],
    "layout": [("POSIX", -1, "/s/all", moved("WRITE", 4096, 2 * MIB, 200)), striped(1)],
    "misaligned_requests": [
        ("POSIX", -1, "/s/all", moved("WRITE", 4096, MIB, 200, FILE_NOT_ALIGNED=4096)),
        striped(8),
    ],
    "data_sieving": [
        *(
            ("POSIX", n, "/s/all", moved("READ", 100, MIB, 30) | moved("WRITE", 100, MIB, 20))
            for n in range(4)
        ),
        ("MPI-IO", -1, "/s/all", {"COLL_WRITES": 400, "BYTES_WRITTEN": 400 * MIB, "F_WRITE_TIME": 200}),
    ],
    "few_aggregators": [
        *(("POSIX", n, "/s/all", moved("WRITE", 100, 4 * MIB, 50)) for n in range(2)),
        ("MPI-IO", -1, "/s/all", {"COLL_WRITES": 40, "F_WRITE_TIME": 200}),
        striped(8),
    ],
    "small_collective_buffers": [
        *(("POSIX", n, "/s/all", moved("WRITE", 400, MIB, 50)) for n in range(4)),
        ("MPI-IO", -1, "/s/all", {"COLL_WRITES": 40, "F_WRITE_TIME": 200}),
    ],
    "blocking_checkpoints": own(moved("WRITE", 100, 2 * MIB, 20, F_WRITE_END_TIMESTAMP=99)),
}


@pytest.mark.parametrize("code", PATTERNS)
def test_the_pattern_comes_first(code, log):
    result = longpole.diagnose(log(*PATTERNS[code], ranks=4))
    first = result.findings[0]
    assert (result.basis, first.code) == ("counters", code)
    assert first.saving.low <= first.saving.value <= 100 * result.io_share
    assert first.files[0].startswith("/s/")


def test_a_buffer_saves_the_latencies_of_the_busiest_rank(log):
    saving = longpole.diagnose(log(*PATTERNS["small_writes"], ranks=4)).findings[0].saving
    # 10,000 requests become 39, and the bytes cost as much as another 156.
    assert saving.value == pytest.approx(50 * (1 - (39 + 156) / 10_156), rel=0.001)


def test_an_input_that_every_rank_opens(log):
    times = {"OPENS": 64, "F_META_TIME": 640, "F_SLOWEST_RANK_TIME": 20, "F_FASTEST_RANK_TIME": 0.1}
    (first,) = longpole.diagnose(log(("POSIX", -1, "/s/in", times))).findings
    assert (first.code, first.saving.value) == ("shared_opens", pytest.approx(19.9))


def test_one_open_that_hung_is_no_fault_of_the_small_files(log):
    quick = [("POSIX", 0, f"/s/{n}", moved("READ", 1, KIB, 1e-4, F_META_TIME=1e-4)) for n in range(100)]
    hung = ("POSIX", 0, "/s/lock", moved("READ", 1, KIB, 1e-4, F_META_TIME=90))
    result = longpole.diagnose(log(*quick, hung, ranks=1))
    assert (result.verdict, codes(result)) == ("cannot_tell", {"slow_metadata"})


def test_collective_calls_that_are_small_themselves_need_no_larger_buffer(log):
    *aggregators, _ = PATTERNS["small_collective_buffers"]
    calls = ("MPI-IO", -1, "/s/all", {"COLL_WRITES": 1600, "F_WRITE_TIME": 200})
    assert longpole.diagnose(log(*aggregators, calls, ranks=4)).verdict == "healthy"


def test_misaligned_memory_costs_at_most_one_more_copy(log):
    result = longpole.diagnose(log(*own(moved("READ", 10_000, 4 * MIB, 50, MEM_NOT_ALIGNED=10_000)), ranks=4))
    (seen,), copying = result.minor, 10_000 * 4 * MIB / 4e9
    assert (seen.code, seen.saving.low) == ("misaligned_memory", 0)
    assert (seen.saving.value, seen.saving.high) == pytest.approx((0.05 * copying, 1.1 * copying))


def test_ranks_that_finish_one_after_another_may_only_have_taken_turns(log):
    ranks = [("POSIX", n, f"/s/out.{n}", moved("WRITE", 100, 2 * MIB, 20 + n / 2)) for n in range(64)]
    assert longpole.diagnose(log(*ranks)).findings == ()


def test_equal_bytes_in_unequal_times_may_cost_the_difference_or_nothing(log):
    slowest = {"SLOWEST_RANK": 3, "F_SLOWEST_RANK_TIME": 60, "SLOWEST_RANK_BYTES": 20 * MIB}
    result = longpole.diagnose(
        log(("POSIX", -1, "/s/all", moved("READ", 40, 2 * MIB, 120) | slowest), ranks=4)
    )
    (first,) = result.findings
    assert (first.code, first.ranks[0], first.saving.low) == ("slow_ranks", "rank3", 0)
    assert first.saving.value == pytest.approx(60 - 120 / 4)


def test_counters_without_their_header_last_as_long_as_their_io(log):
    path = log(*own(moved("WRITE", 100, 2 * MIB, 50)), ranks=4)
    path.write_text(path.read_text().replace("# run time: 100\n", ""))
    result = longpole.diagnose(path)
    assert (result.seconds, result.verdict, codes(result)) == (50, "cannot_tell", {"no_running_time"})


def test_a_log_without_requests_cannot_be_replayed(log, tmp_path):
    with pytest.raises(longpole.InputError, match="nothing to replay"):
        longpole.diagnose(log(*PATTERNS["small_writes"]), directory=tmp_path)


def test_a_rank_beyond_the_job_is_refused(log):
    with pytest.raises(longpole.InputError, match="not among its job's 2"):
        longpole.diagnose(log(*PATTERNS["small_writes"], ranks=2))


def test_the_known_bad_target_is_named_and_its_control_has_none(examples):
    bad, good = (longpole.diagnose(examples / f"sample-{which}ost.darshan") for which in ("bad", "good"))
    assert (bad.findings[0].code, "OST 14 " in bad.findings[0].message) == ("slow_target", True)
    assert "slow_target" not in [one.code for one in (*good.findings, *good.minor)]
    assert "slow_ranks" not in [one.code for one in (*good.findings, *bad.findings)]


def test_time_in_mpiio_is_io(reference):
    path = reference / "darshan" / "mpi_io_test_32ranks.darshan"
    result, summary = longpole.diagnose(path), longpole.show(path)
    assert [finding.code for finding in result.findings] == ["slow_ranks"]
    assert codes(result) == {"time_within_mpiio", "counters_only", "assumed_prices"}
    assert min(result.io_share, summary.critical_path.io_seconds / summary.seconds) > 0.5


def test_a_dxt_trace_that_lacks_most_of_the_io_is_not_called_healthy(reference):
    path = reference / "darshan" / "dxt.darshan"
    result = longpole.diagnose(path, storage=[path])
    assert (result.basis, result.io_share > 0.5, result.verdict != "healthy") == ("samples", True, True)
    assert "untraced_io" in codes(result)


def test_the_page_of_a_dxt_log_has_offsets(reference, tmp_path):
    result = longpole.diagnose(reference / "darshan" / "mpi_io_test_32ranks.darshan")
    assert "Offsets in test.out" in longpole.write_report(result, tmp_path / "page.html").read_text()


def test_show_takes_a_log_of_counters(reference, tmp_path):
    path = reference / "darshan" / "macsio_no_dxt.darshan"
    summary = longpole.show(path)
    assert (len(summary.ranks), summary.bytes_read) == (16, 39_816_960)
    assert sum(summary.bandwidth.read) * summary.bandwidth.interval == pytest.approx(summary.bytes_read)
    assert sum(rank.bytes_written for rank in summary.ranks) == pytest.approx(summary.bytes_written, abs=16)
    for result in (summary, longpole.diagnose(path)):
        json.dumps(result.to_dict(), allow_nan=False)
        longpole.write_report(result, tmp_path / "page.html")
