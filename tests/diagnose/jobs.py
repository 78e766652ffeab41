"""Jobs on storage with a known price, each with a fault or mended. Times are in milliseconds."""

import os
import random
from contextlib import ExitStack

KIB, MIB = 1 << 10, 1 << 20
WRITE, READ = os.O_WRONLY | os.O_CREAT, os.O_RDONLY


def move(file, op, size, offset, slower=1):
    """A latency of 2 ms, and 128 MiB/s."""
    getattr(file, op)(size, offset, until=file.node.now + slower * (2 + size / (128 * KIB)))


def compute(task, time):
    task.until(task.now + time)


def barrier(ranks, step):
    end = max(rank.now for rank in ranks)
    for rank in ranks:
        rank.meet(step, until=end)


def opened(stack, ranks, path, flags=WRITE):
    return [stack.enter_context(rank.open(path.format(rank.id), flags)) for rank in ranks]


def _stream(draft, op, size, offsets):
    with draft.main().open("/d/data", WRITE if op == "write" else READ) as file:
        for offset in offsets:
            move(file, op, size, offset)


def small_writes(draft, mended):
    size = MIB if mended else 4 * KIB
    _stream(draft, "write", size, range(0, 2 * MIB, size))


def small_reads(draft, mended):
    size = MIB if mended else 4 * KIB
    _stream(draft, "read", size, range(0, 2 * MIB, size))


def strided_requests(draft, mended):
    _stream(draft, "read", MIB if mended else KIB, range(0, 2 * MIB, MIB if mended else 8 * KIB))


def random_requests(draft, mended):
    size = MIB if mended else 4 * KIB
    _stream(draft, "write", size, random.Random(1).sample(range(0, 2 * MIB, size), 2 * MIB // size))


def repeated_reads(draft, mended):
    _stream(draft, "read", MIB, [0, MIB] * (1 if mended else 20))


def repeated_writes(draft, mended):
    _stream(draft, "write", MIB, [0, MIB] * (1 if mended else 20))


def needless_syncs(draft, mended):
    with draft.main().open("/d/data", WRITE) as file:
        for step in range(12):
            move(file, "write", KIB, step * KIB)
            if step == 11 or not mended:
                file.call({"Sync": {"data_only": False}}, until=file.node.now + 30)


def reopening(draft, mended):
    task, flags = draft.main(), {"flags": READ, "mode": 0, "size": 20 * MIB}
    for step in range(20):
        if not (mended and step):
            task.call("/d/data", {"Open": flags}, handle=(handle := step + 1), until=task.now + 20)
        call = {"Read": {"offset": step * MIB, "length": MIB, "style": "Positional"}}
        task.call("/d/data", call, MIB, handle, task.now + 10)
        if step == 19 or not mended:
            task.call("/d/data", "Close", handle=handle)


def missing_files(draft, mended):
    task = draft.main()
    for folder in range(0 if mended else 100):
        task.call(f"/d/{folder}/module.py", {"Stat": {"size": 0}}, -2, until=task.now + 1)
    compute(task, 50)


def small_files(draft, mended):
    if mended:
        return _stream(draft, "read", MIB, [0])
    task = draft.main()
    for number in range(128):
        with task.open(f"/d/{number}.jpg", READ, 8 * KIB) as file:
            move(file, "read", 8 * KIB, 0)
    return None


def independent_io(draft, mended):
    ranks, size = draft.ranks(4), 512 * KIB if mended else 4 * KIB
    with ExitStack() as stack:
        for rank, file in enumerate(opened(stack, ranks, "/d/shared")):
            for offset in range(rank * size, 2 * MIB, 4 * size):
                move(file, "write", size, offset)


def _dumps(draft, blocks, slower=lambda rank, step: 1):
    """In each step, the ranks write so many blocks of 1 MiB and then meet."""
    ranks = draft.ranks(len(blocks))
    with ExitStack() as stack:
        files = opened(stack, ranks, "/d/t{0}/dump.{0}")
        for step in range(12):
            for rank, file in enumerate(files):
                for block in range(blocks[rank]):
                    move(file, "write", MIB, (step * blocks[rank] + block) * MIB, slower(rank, step))
            barrier(ranks, step)


def one_rank_io(draft, mended):
    _dumps(draft, [2, 2, 2, 2] if mended else [8, 0, 0, 0])


def imbalance(draft, mended):
    _dumps(draft, [2, 2, 2, 2] if mended else [5, 1, 1, 1])


def slow_target(draft, mended):
    _dumps(draft, [1] * 4, lambda rank, step: 4 if rank == 2 and not mended else 1)


def stragglers(draft, mended):
    _dumps(draft, [1] * 8, lambda rank, step: 20 if rank == step < 4 and not mended else 1)


def misaligned_requests(draft, mended):
    with draft.main().open("/d/data", WRITE) as file:
        for step in range(60):
            is_off = step % 2 and not mended
            move(file, "write", MIB, 2 * step * MIB + 100 * is_off, 1 + is_off)


def blocking_checkpoints(draft, mended):
    task = draft.main()
    writer = task.spawn(thread=True) if mended else task
    for step in range(6):
        compute(task, 100)
        with writer.until(task.now).open(f"/d/checkpoint{step}", WRITE) as file:
            move(file, "write", 8 * MIB, 0)
    task.until(writer.now)


def no_prefetch(draft, mended):
    task = draft.main()
    with task.open("/d/data", READ) as file:
        for step in range(20):
            if not (mended and step):
                move(file, "read", MIB, step * MIB)
            compute(task, 15)


def _pipe(task, verb, channel, until=0):
    exchange = {"channel": channel, "medium": "Stream", "verb": verb, "amount": 1}
    return task.act({"Exchange": exchange}, max(task.now, until)).now


def loader(draft, workers, ahead, make, step, batches=100, task=None):
    """As PyTorch's: the loop asks the workers in turn, and a thread of each passes its batches on."""
    task, pipes = task or draft.main(), 100 * len(draft.nodes)
    processes = [task.spawn() for _ in range(workers)]
    threads, made = [process.spawn(thread=True) for process in processes], []
    with ExitStack() as stack:
        files = opened(stack, processes, "/d/data", READ)

        def ask(batch):
            worker, pipe = batch % workers, pipes + 3 * (batch % workers)
            _pipe(processes[worker], "Take", pipe + 1, _pipe(task, "Put", pipe + 1))
            make(files[worker], batch)
            _pipe(threads[worker], "Take", pipe + 2, _pipe(processes[worker], "Put", pipe + 2))
            made.append((pipe + 3, _pipe(threads[worker], "Put", pipe + 3)))

        for batch in range(workers * ahead):
            ask(batch)
        for batch in range(batches):
            _pipe(task, "Take", *made[batch])
            if batch + workers * ahead < batches:
                ask(batch + workers * ahead)
            compute(task, step)


def read_block(file, batch):
    move(file, "read", MIB, batch * MIB)


def few_workers(draft, mended):
    loader(draft, 4 if mended else 1, 2, read_block, step=3)


def short_prefetch(draft, mended):
    def make(file, batch):
        read_block(file, batch)
        compute(file.node, 200 * (batch % 20 == 10))

    loader(draft, 2, 8 if mended else 2, make, step=20)


JOBS = [
    *(small_writes, small_reads, strided_requests, random_requests, repeated_reads, repeated_writes),
    *(needless_syncs, reopening, missing_files, small_files, independent_io, one_rank_io, imbalance),
    *(slow_target, stragglers, misaligned_requests, blocking_checkpoints, no_prefetch, few_workers),
    short_prefetch,
]
