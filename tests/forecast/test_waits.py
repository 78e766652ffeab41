"""Jobs that wait on channels, traced at one speed and forecast for another. Times are in milliseconds."""

import os
from contextlib import ExitStack

import longpole
import pytest
from forecast.worlds import BLOCK, constant, median
from pytest import approx

FAST, SLOW = 1, 30
BOTH_WAYS = pytest.mark.parametrize(("traced", "target"), [(FAST, SLOW), (SLOW, FAST)])


@pytest.fixture
def files():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def writer(files):
    """Gives a task a file, and returns the function by which it writes a block in so long."""

    def make(task):
        file = files.enter_context(task.open(f"/d/{task.id}", os.O_WRONLY | os.O_CREAT))
        offsets = iter(range(0, 1000 * BLOCK, BLOCK))
        return lambda length: file.write(BLOCK, next(offsets), until=task.now + length)

    return make


@pytest.fixture
def takes(draft, samples, files):
    """The job's running time where a write takes so long."""

    def forecast(write):
        files.close()
        storage = samples.add(constant(write), levels=(1, 2, 4))
        return approx(median(longpole.forecast(draft.save(), storage, runs=20)), rel=0.02)

    return forecast


def put(task, channel=1, **options):
    """Returns when."""
    return task.exchange("Put", channel, **options).now


def take(task, there, channel=1, **options):
    return task.exchange("Take", channel, max(task.now, there) + 0.001, **options)


@BOTH_WAYS
@pytest.mark.parametrize("medium", ["Stream", "Semaphore"])
def test_a_loop_waits_for_batches_even_if_they_were_there(draft, writer, takes, medium, traced, target):
    loop = draft.main()
    write = writer(worker := loop.spawn())
    for _ in range(10):
        write(traced)
        take(loop, put(worker, medium=medium), medium=medium).pause(10)
    assert takes(target) == max(10 * target + 10, target + 10 * 10)


def test_a_full_pipe_holds_its_writer_back(draft, writer, takes):
    source = draft.main()
    write = writer(sink := source.spawn())
    source.exchange("Open", amount=200)
    for _ in range(10):
        take(sink, put(source.until(source.now + 2), amount=100), amount=100)
        write(FAST)
    source.until(source.now + 500)
    assert takes(SLOW) == 2 + 7 * SLOW + 500, "the last message fits once the eighth is taken"


@BOTH_WAYS
def test_a_barrier_waits_for_the_last(draft, writer, takes, traced, target):
    main = draft.main()
    write = writer(thread := main.spawn(thread=True))
    for _ in range(5):
        write(traced)
        end = max(thread.now, main.until(main.now + 10).now) + 0.001
        for task in (main, thread):
            task.exchange("Take", until=end, medium="Barrier")
    assert takes(target) == 5 * max(target, 10)


def test_a_job_goes_to_whichever_worker_is_free(draft, writer, takes):
    """On fast storage one worker did all eight writes, while the other computed."""
    main = draft.main()
    busy, quick = main.spawn(), main.spawn()
    write = writer(quick)
    for _ in range(11):
        put(main, medium="Semaphore")
    take(busy, 0, medium="Semaphore").until(SLOW)
    for _ in range(8):
        take(quick.until(quick.now + 0.01), 0, medium="Semaphore")
        write(FAST)
    for worker in (busy, quick):
        take(worker, 0, medium="Semaphore")
    assert takes(SLOW) == 5 * SLOW


def test_a_sleeper_is_woken_by_its_own_condition(draft, writer, takes):
    main = draft.main()
    write = writer(thread := main.spawn(thread=True))
    for condition in (40, 40, 88):
        write(SLOW)
        thread.exchange("Take", medium="Lock").exchange("Notify", amount=condition, medium="Lock")
    main.exchange("Take", medium="Lock").exchange("Sleep", 1, thread.now + 0.001, 88, "Lock").pause(50)
    assert takes(FAST) == 3 * FAST + 50


def test_a_thread_that_never_reads_what_woke_it(draft, writer, takes):
    main = draft.main()
    listener = main.spawn(thread=True)
    writer(main)(10 * SLOW)
    listener.exchange("Select", 0, put(main) + 1, amount=0).until(listener.now + 20)
    main.join(listener, listener.now)
    assert takes(SLOW) == SLOW + 21


@pytest.mark.parametrize(("traced", "target"), [(5, SLOW), (SLOW, FAST)])
@pytest.mark.parametrize("sign", ["end", "idleness", "message"])
def test_a_loop_of_sleeps_lasts_until_the_other_task_is_done(
    draft, writer, takes, files, sign, traced, target
):
    main = draft.main()
    write = writer(worker := main.spawn(thread=True))
    for _ in range(7):
        write(traced)
    done = worker.until(worker.now + 3).now
    while main.now < done:
        main.pause(10)
    late = main.now - done
    if sign == "message":
        take(main, put(worker))
        worker.until(main.now + 1)
    elif sign == "idleness":
        take(worker, put(main), 1)
    main.pause(100)
    assert takes(target) == 7 * target + 3 + late + 100


def test_sleeps_that_outlast_the_other_task_keep_their_length(draft, writer, takes):
    main = draft.main()
    writer(main.spawn(thread=True))(SLOW)
    for _ in range(10):
        main.pause(10)
    assert takes(FAST) == 100


def test_sleeps_between_writes_keep_their_length(draft, writer, takes):
    main = draft.main()
    child, write = main.spawn().until(105), writer(main)
    for _ in range(10):
        write(FAST)
        main.pause(10)
    main.join(child, main.now)
    assert takes(SLOW) == 10 * (SLOW + 10)


def test_a_monitor_that_talks_to_a_server_between_its_polls(draft, writer, takes):
    """As torchrun does with its rendezvous."""
    monitor = draft.main()
    server, rank = monitor.spawn(thread=True), monitor.spawn()
    writer(rank)(395)
    while monitor.now < rank.now:
        take(server, put(monitor))
        take(monitor, put(server, 2), 2).pause(100, "Retry")
    monitor.join(rank, monitor.now)
    assert takes(SLOW) == SLOW + 5


def test_a_script_that_runs_sleep_until_its_child_has_ended(draft, writer, takes):
    script = draft.main()
    writer(child := script.spawn())(395)
    while script.now < child.now:
        sleep = script.spawn(program="sleep").pause(100)
        script.join(sleep, sleep.now)
    script.pause(50)
    assert takes(SLOW) == SLOW + 5 + 50


def test_a_thread_whose_timer_ticks_until_it_is_told_to_stop(draft, writer, takes):
    """As fio's helper does."""
    main = draft.main()
    helper = main.spawn(thread=True)
    writer(main)(350)
    for tick in (100, 200, 300):
        helper.exchange("Select", 0, tick, amount=0).exchange("Timeout", 2, amount=0, medium="Counter")
    take(helper.exchange("Select", 0, put(main), amount=0), main.now)
    main.join(helper, helper.now)
    assert takes(SLOW) == SLOW


def test_a_worker_reports_its_job_done_only_once_it_is(draft, writer, takes):
    """It gets a job in one section, and reports in another, for which the main thread waits."""
    work, idle = 40, 88
    main = draft.main()
    workers = [main.spawn(thread=True) for _ in range(2)]
    writes = [writer(worker) for worker in workers]

    def section(task, verb, condition, until=None):
        task.until(task.now + 0.001).exchange("Take", medium="Lock")
        return task.exchange(verb, 1, until, condition, "Lock")

    for _ in range(3):
        for worker, write, blocks in zip(workers, writes, (1, 2), strict=True):
            section(worker, "Sleep", work, section(main.until(main.now + 0.2), "Notify", work).now + 0.001)
            for _ in range(blocks):
                write(FAST)
        workers[0].exchange("Take", medium="Lock")
        section(main, "Sleep", idle, section(workers[1], "Notify", idle).now + 0.001).pause(10)
    assert takes(SLOW) == 3 * (2 * SLOW + 10)
