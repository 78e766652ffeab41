"""Loops that are fed by workers, in show, forecast and diagnose."""

import os
import sys

import longpole
import pytest
from diagnose import jobs
from diagnose.jobs import KIB, MIB, compute, loader, move, read_block
from forecast.worlds import Samples, constant

_LOOP = """
import concurrent.futures, multiprocessing, os, queue, threading, time
file = os.open("data", os.O_RDONLY)
def make(batch): return len(os.pread(file, 1000, 1000 * batch))
def feed(batches):
    for batch in range(24): batches.put(make(batch)); time.sleep(0.004)
def thread():
    threading.Thread(target=feed, args=[batches := queue.Queue(2)]).start()
    return (batches.get() for _ in range(24))
def process():
    multiprocessing.Process(target=feed, args=[batches := multiprocessing.Queue(2)]).start()
    return (batches.get() for _ in range(24))
def slowly(batch): return make(batch), time.sleep(0.01)
def futures(): return concurrent.futures.ThreadPoolExecutor(2).map(slowly, range(24))
def pool(): return (globals().setdefault("workers", multiprocessing.Pool(2))).imap(slowly, range(24))
for _ in {}(): time.sleep(0.002)
"""


def savings(result):
    return {finding.code: finding.saving.value for finding in result.findings}


def reads(tmp_path, milliseconds, servers=1000):
    samples = Samples(tmp_path / "samples.csv")
    return samples.add(constant(milliseconds), (1, 2, 4, 8), servers, size=MIB, op="read")


@pytest.mark.parametrize(("workers", "share"), [(1, 0.8), (2, 0.6), (10, 0)])
def test_show_gives_the_share_that_the_loop_waits(draft, workers, share):
    loader(draft, workers, 2, read_block, step=2)
    summary = longpole.show(draft.save())
    assert [(one.task, one.workers, one.batches) for one in summary.loaders] == [("main", workers, 100)]
    assert summary.waiting_for_data == pytest.approx(share, abs=0.01)


def test_each_rank_has_its_own_loop(draft):
    for rank, step in zip(draft.ranks(2), (5, 10), strict=True):
        loader(draft, 1, 2, read_block, step, task=rank)
    summary = longpole.show(draft.save())
    assert [one.task for one in summary.loaders] == ["rank0", "rank1"]
    assert summary.waiting_for_data == pytest.approx(0.25, abs=0.01)


def test_workers_that_read_nothing_feed_no_loop(draft):
    loader(draft, 2, 2, lambda file, batch: compute(file.node, 10), step=2)
    assert longpole.show(draft.save()).waiting_for_data is None


@pytest.mark.parametrize(("way", "workers"), [("thread", 1), ("process", 1), ("futures", 2), ("pool", 2)])
def test_pythons_own_queues_and_pools_are_loaders(way, workers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").write_bytes(bytes(24_000))
    (found,) = longpole.trace([sys.executable, "-c", _LOOP.format(way)], out="job.trace").loaders
    assert (found.task, found.workers) == ("main", workers)
    assert 8 <= found.batches <= 25


def test_batches_in_shared_memory_are_not_taken_for_the_jobs_data(tmp_path):
    program = (
        "from multiprocessing.shared_memory import SharedMemory\n"
        f"open('{tmp_path}/data', 'wb').write(bytes(4 << 20))\n"
        f"for n in range(50): SharedMemory(f'batch-{os.getpid()}-{{n}}', create=True, size=4096).unlink()"
    )
    summary = longpole.trace([sys.executable, "-c", program], out=tmp_path / "job.trace")
    stays = {folder.path: folder.stays for folder in summary.folders}
    assert (stays[str(tmp_path)], stays["/dev/shm"]) == (None, "temporary")


@pytest.mark.parametrize(("milliseconds", "share"), [(2, 0), (16, 0.5), (80, 0.9)])
def test_forecast_gives_the_share_on_other_storage(draft, tmp_path, milliseconds, share):
    loader(draft, 2, 2, read_block, step=4)
    (system,) = longpole.forecast(draft.save(), storage=reads(tmp_path, milliseconds)).systems
    waiting = system.waiting_for_data
    assert waiting.value == pytest.approx(share, abs=0.02)
    assert share - 0.12 < waiting.low <= share <= waiting.high < share + 0.12


def test_a_remedy_in_a_worker_shortens_the_wait_for_it(draft):
    def make(file, batch):
        for step in range(10):
            move(file, "read", KIB, (10 * batch + step) * KIB)

    loader(draft, 1, 2, make, step=5)
    found = savings(longpole.diagnose(draft.save()))
    assert found["small_reads"] == pytest.approx(1.5, rel=0.02)
    assert "no_prefetch" not in found


@pytest.mark.parametrize(("servers", "saving"), [(1000, 3 - 1.2), (1, None)])
def test_samples_say_whether_more_workers_help_where_the_trace_needed_none(draft, tmp_path, servers, saving):
    loader(draft, 1, 2, read_block, step=12)
    trace = draft.save()
    assert longpole.diagnose(trace).verdict == "healthy"
    found = savings(longpole.diagnose(trace, storage=reads(tmp_path, 30, servers)))
    assert found.get("few_workers") == (saving and pytest.approx(saving, rel=0.02))


def test_no_worker_reads_ahead_into_the_next_epoch(draft):
    task = draft.main()
    for _ in range(3):
        loader(
            draft,
            1,
            2,
            lambda file, batch: move(file, "read", MIB, batch * MIB + 99 * MIB * file.handle),
            5,
            20,
            task,
        )
        compute(task, 50)
    result = longpole.diagnose(draft.save())
    assert "num_workers=2." in result.findings[0].advice
    # Each epoch still waits for its first batch.
    assert savings(result)["few_workers"] == pytest.approx(3 * 19 * 0.005, rel=0.02)


def test_a_longer_queue_is_advised_only_to_workers_that_keep_up(draft):
    jobs.short_prefetch(draft, mended=False)
    (finding,) = longpole.diagnose(draft.save()).findings
    assert "prefetch_factor=7." in finding.advice
