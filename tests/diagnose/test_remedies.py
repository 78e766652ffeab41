import json
import random

import longpole
import pytest
from diagnose import jobs
from diagnose.jobs import KIB, MIB, READ, WRITE, compute, move
from forecast.worlds import Samples, codes, constant
from longpole._features.diagnose.remedies import REMEDIES
from replay.drafts import Draft


def saved(tmp_path, job, mended=False):
    draft = Draft(tmp_path / f"{mended}.trace")
    job(draft, mended)
    return draft.save(), max(node.now for node in draft.nodes) / 1e3


def found(result):
    return [finding.code for finding in result.findings]


@pytest.mark.parametrize("job", jobs.JOBS, ids=lambda job: job.__name__)
def test_the_fault_comes_first_with_its_true_saving_and_goes_when_mended(job, tmp_path):
    (bad, before), (mended, after) = saved(tmp_path, job), saved(tmp_path, job, True)
    result = longpole.diagnose(bad)
    first = result.findings[0]
    assert (first.code, result.seconds) == (job.__name__, pytest.approx(before))
    assert first.saving.value == pytest.approx(before - after, rel=0.05)
    assert first.saving.low <= before - after <= first.saving.high
    assert first.saving.value <= result.together.value <= result.seconds
    assert first.files[0].startswith("/d/")
    assert job.__name__ not in found(longpole.diagnose(mended))
    assert "Ranks over time" in longpole.write_report(result, tmp_path / "page.html").read_text()


def test_every_remedy_for_traces_has_a_job():
    assert {job.__name__ for job in jobs.JOBS} == {remedy.code for remedy in REMEDIES if remedy.rewrite}


def test_it_names_the_slow_file_and_its_rank(tmp_path):
    first = longpole.diagnose(saved(tmp_path, jobs.slow_target)[0]).findings[0]
    assert (first.files, first.folder, first.ranks) == (("/d/t2/dump.2",), "/d/t2", ("rank2",))


def test_a_pattern_off_the_critical_path_is_no_finding(draft):
    busy, writer = ranks = draft.ranks(2)
    compute(busy, 1000)
    with writer.open("/d/log", WRITE) as file:
        for step in range(400):
            move(file, "write", 100, step * 100)
    jobs.barrier(ranks, 0)
    result = longpole.diagnose(draft.save())
    assert (result.verdict, [one.code for one in result.minor]) == ("healthy", ["small_writes"])


def test_headers_between_large_writes_are_not_random_and_do_not_unbalance_the_ranks(draft):
    writer, _ = ranks = draft.ranks(2)
    with writer.open("/d/dump", WRITE) as file:
        for step in range(20):
            start = step * (4 * MIB + 2 * KIB)
            move(file, "write", 2 * KIB, start)
            move(file, "write", 4 * MIB, start + 2 * KIB)
    jobs.barrier(ranks, 0)
    result = longpole.diagnose(draft.save())
    assert (found(result), result.minor) == (["one_rank_io"], ())
    assert result.together.value == pytest.approx(result.seconds / 2, rel=0.02)


def test_savings_do_not_add(draft):
    with draft.main().open("/d/data", READ) as file:
        for step in range(256):
            move(file, "read", 4 * KIB, step % 64 * 4 * KIB)
    result = longpole.diagnose(draft.save())
    assert set(found(result)) == {"small_reads", "repeated_reads"}
    assert result.together.value == pytest.approx(result.seconds - 0.004, rel=0.002)


def test_a_buffer_does_not_save_the_misses_of_read_ahead(draft):
    with draft.main().open("/d/data", READ) as file:
        for step in range(2048):
            file.read(4 * KIB, step * 4 * KIB, until=file.node.now + (0.002 if step % 32 else 5))
    assert longpole.diagnose(draft.save()).verdict == "healthy"


def test_the_jobs_own_large_requests_show_that_bandwidth_is_the_limit(draft):
    with draft.main().open("/d/data", WRITE) as file:
        for step, size in enumerate([64 * KIB] * 160 + [MIB] * 10):
            file.write(size, step * size, until=file.node.now + size / (64 * KIB))
    assert longpole.diagnose(draft.save()).verdict == "healthy"


@pytest.mark.parametrize("habit", ["needless_syncs", "small_writes"])
def test_a_small_journal_among_small_files_is_not_to_be_packed(draft, habit):
    jobs.small_files(draft, mended=False)
    with draft.nodes[0].open("/d/journal", WRITE) as file:
        for step in range(400 if habit == "small_writes" else 12):
            move(file, "write", 100, step * 100)
            if habit == "needless_syncs":
                file.call({"Sync": {"data_only": True}}, until=file.node.now + 50)
    first, second = longpole.diagnose(draft.save()).findings
    assert (first.code, second.code, second.file_count) == (habit, "small_files", 128)


def indirect(file, op, style, offset, milliseconds=2):
    call = {op: {"offset": offset, "length": MIB, "style": style}}
    file.call(call, MIB, file.node.now + milliseconds)


def test_a_job_that_waits_for_page_faults_is_not_called_healthy_nor_told_to_buffer(draft):
    with draft.main().open("/d/model", READ, 100 * MIB) as file:
        for step in range(100):
            indirect(file, "Read", "Mapped", step * MIB)
    result = longpole.diagnose(draft.save())
    assert (result.verdict, result.minor, codes(result)) == ("cannot_tell", (), {"indirect_io"})


@pytest.mark.parametrize("style", ["Copy", "Mapped"])
def test_small_files_that_are_copied_or_mapped_are_to_be_packed(draft, style):
    task = draft.main()
    for number in range(128):
        with task.open(f"/d/{number}.jpg", READ, 8 * KIB) as file:
            call = {"Read": {"offset": 0, "length": 8 * KIB, "style": style}}
            file.call(call, 8 * KIB, task.now + 2.0625)
    result = longpole.diagnose(draft.save())
    assert (found(result), result.together.value) == (["small_files"], pytest.approx(0.254, rel=0.05))
    assert "indirect_io" not in codes(result)


@pytest.mark.parametrize("name", ["{}", "{}.part"])
def test_asking_whether_an_output_exists_is_no_search(draft, name):
    task = draft.main()
    for number in range(20):
        task.call(f"/d/{number}", {"Stat": {"size": 0}}, -2, until=task.now + 10)
        with task.open(f"/d/{name.format(number)}", WRITE) as file:
            move(file, "write", MIB, 0)
    assert found(longpole.diagnose(draft.save())) == []


def test_bytes_that_a_queue_has_overwritten_must_be_read_again(draft):
    with draft.main().open("/d/data") as file:
        for _ in range(20):
            indirect(file, "Write", "Uring", 0, 0.01)
            move(file, "read", MIB, 0)
    assert "repeated_reads" not in found(longpole.diagnose(draft.save()))


def test_ranks_that_map_their_input_do_their_share_of_the_io(draft):
    for rank in draft.ranks(4):
        with rank.open("/d/in", READ, 32 * MIB) as file:
            for step in range(8):
                indirect(file, "Read", "Mapped", (8 * rank.id + step) * MIB)
    with draft.nodes[0].open("/d/out", WRITE) as file:
        for step in range(4):
            move(file, "write", MIB, step * MIB)
    assert found(longpole.diagnose(draft.save())) == []


def test_a_job_that_waits_for_no_known_cause_is_not_called_healthy(draft):
    task = draft.main()
    with task.open("/d/data", WRITE) as file:
        move(file, "write", MIB, 0)
    task.act({"Blocked": {"on": "Channel"}}, 1000)
    assert longpole.diagnose(draft.save()).verdict == "cannot_tell"


def test_a_job_without_io_is_healthy(draft, tmp_path):
    compute(draft.main(), 10)
    result = longpole.diagnose(draft.save())
    assert (result.verdict, result.together.value) == ("healthy", 0)
    longpole.write_report(result, tmp_path / "page.html")


@pytest.mark.parametrize(("servers", "saving"), [(1000, 0.72), (1, None)])
def test_samples_say_whether_more_writers_help(tmp_path, servers, saving):
    samples = Samples(tmp_path / "samples.csv").add(constant(10), (1, 2, 4, 8), servers, size=MIB)
    result = longpole.diagnose(saved(tmp_path, jobs.one_rank_io)[0], storage=samples)
    savings = {one.code: one.saving.value for one in result.findings}
    assert (result.basis, savings.get("one_rank_io")) == (
        "samples",
        saving and pytest.approx(saving, rel=0.02),
    )


def test_samples_of_two_sizes_price_a_buffer(tmp_path):
    samples = Samples(tmp_path / "samples.csv")
    samples.add(constant(1), size=4 * KIB)
    result = longpole.diagnose(
        saved(tmp_path, jobs.small_writes)[0], storage=samples.add(constant(128), size=MIB)
    )
    assert (result.seconds, result.findings[0].saving.value) == pytest.approx((0.512, 0.256), rel=0.01)
    assert "other_storage" in codes(result)


def test_the_share_of_io_is_that_on_the_samples_storage(draft, tmp_path):
    jobs.small_writes(draft, mended=False)
    compute(draft.nodes[0], 10_240)
    samples = Samples(tmp_path / "samples.csv").add(constant(60), size=4 * KIB)
    result = longpole.diagnose(draft.save(), storage=samples)
    assert result.io_share == pytest.approx(0.75, rel=0.01)
    assert result.findings[0].saving.value <= result.io_share * result.seconds
    assert result.findings[0].message.startswith("On the traced storage: 512 writes of 4 KiB took 1.04 s")


def test_samples_of_one_size_do_not_hide_a_buffers_gain(tmp_path):
    samples = Samples(tmp_path / "samples.csv").add(constant(2), size=4 * KIB)
    result = longpole.diagnose(saved(tmp_path, jobs.small_writes)[0], storage=samples)
    assert result.findings[0].saving.value == pytest.approx(1.0, rel=0.02)


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_calls_gets_savings_within_its_running_time(draft, seed):
    chance, ranks = random.Random(seed), draft.ranks(1 + seed % 3)
    for step in range(12):
        for rank in ranks[: 1 if seed % 4 == 1 else None]:
            compute(rank, chance.choice([0, 5, 40]))
            for _ in range(chance.choice([1, 6])):
                op = chance.choice(["read", "write"])
                with rank.open(f"/d/{op}{chance.randrange(2 + seed % 2 * 90)}") as file:
                    size, stride = chance.choice([1, 4 * KIB, MIB]), chance.randrange(3)
                    for index in range(chance.choice([1, 20])):
                        move(file, op, size, index * stride * size + chance.choice([0] * 20 + [1 << 60]))
                    file.call({"Sync": {"data_only": True}}, until=rank.now + chance.random())
        jobs.barrier(ranks, step)
    result = longpole.diagnose(draft.save())
    for saving in (result.together, *(one.saving for one in (*result.findings, *result.minor))):
        assert 0 <= saving.low <= saving.value <= saving.high <= result.seconds
    json.dumps(result.to_dict(), allow_nan=False)
