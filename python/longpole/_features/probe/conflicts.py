"""Refuses the combinations of steps, options and ranks that cannot be measured."""

from collections.abc import Iterator, Sequence

from longpole._base.errors import InputError
from longpole._features.probe.options import ParsedOptions, Step
from longpole._worker.ranks import World

_MOST_THREADS = 2**14


def refuse_conflicts(cycle: Sequence[Step], options: ParsedOptions, world: World | None) -> None:
    if not cycle:
        raise InputError("there is nothing to measure: give at least one operation, size and concurrency.")
    data = [step for step in cycle if step.moves_data]
    for conflicts in (
        _with_ranks(cycle, world),
        _with_files(data, options),
        _with_existing_files([step for step in data if step.op == "read"], options),
        _with_mpiio(data, options, world),
        _with_stripes(data, options),
        _with_layouts(data, options),
    ):
        if conflict := next(conflicts, None):
            raise InputError(conflict)


def _with_ranks(cycle: Sequence[Step], world: World | None) -> Iterator[str]:
    highest = max(step.concurrency for step in cycle)
    if world and highest > len(world.ranks):
        yield (
            f"--concurrency {highest} needs as many ranks, and the launcher started {len(world.ranks)}. "
            "Start more, or use threads on this host with --launcher local."
        )
    if not world and highest > _MOST_THREADS:
        yield f"--concurrency must be at most {_MOST_THREADS:,} on one host, not {highest:,}."


def _with_files(data: Sequence[Step], options: ParsedOptions) -> Iterator[str]:
    if options.bypass != "auto" and data and all(step.cache == "keep" for step in data):
        yield f"--bypass {options.bypass} contradicts --cache keep. Leave one out."
    if options.files == "fresh" and data and all(step.op == "read" for step in data):
        yield "--files fresh is for writes: a read needs a file that exists."
    if options.shared_file and len(options.targets) > 1:
        yield "a shared file lies in one directory, so give at most one --target."
    if options.shared_file and options.back_to_back and options.files == "fresh":
        yield "with --back-to-back there are no rounds to share a fresh file in. Leave out --files fresh."


def _with_existing_files(reads: Sequence[Step], options: ParsedOptions) -> Iterator[str]:
    if not options.reads_existing_files:
        return
    flag = "--read-from" if options.read_from else "--data-set"
    if options.read_from and options.data_set:
        yield "--read-from and --data-set both say what to read. Leave one out."
    if not reads:
        yield f"{flag} is for reads. Add --op read."
    if options.read_from and (options.osts or len(options.targets) > 1):
        yield "files that exist cannot be told apart by target. Use --data-set in place of --read-from."
    is_striped = any(step.is_split or (step.stripe_count or 1) > 1 for step in reads)
    if is_striped or options.shared_file or any(step.api != "posix" for step in reads):
        yield f"{flag} reads whole requests with --api posix, without --shared-file or --stripe-count."


def _with_mpiio(data: Sequence[Step], options: ParsedOptions, world: World | None) -> Iterator[str]:
    if all(step.api == "posix" for step in data):
        if options.hints:
            yield "--hint is for MPI-IO. Add --api mpiio or --api mpiio-collective."
        return
    if not world:
        yield 'MPI-IO needs ranks. Add a launcher, like --launcher "mpirun -np 4".'
    if options.bypass in ("direct", "sync"):
        yield f"MPI-IO has no portable --bypass {options.bypass}. Use --bypass fsync."
    if options.shared_file and options.back_to_back:
        yield "under MPI-IO the ranks open and sync a shared file together, so leave out --back-to-back."


def _with_layouts(data: Sequence[Step], options: ParsedOptions) -> Iterator[str]:
    if options.hints_set_layout and any(step.native_stripes for step in data):
        yield "a --hint sets the layout, and so would --osts or --stripe-count. Leave one out."


def _with_stripes(data: Sequence[Step], options: ParsedOptions) -> Iterator[str]:
    if options.osts and not data:
        yield "--osts is for write and read. Other operations go to the metadata servers."
    if not (most := max((step.stripe_count or 0 for step in data if step.is_split), default=0)):
        return
    if most > len(options.targets):
        yield (
            f"--stripe-count {most} splits each request over as many --target directories, "
            f"and there are {len(options.targets)}."
        )
    if options.shared_file or any(step.api != "posix" for step in data):
        yield "requests are split over --target directories only with --api posix and a file for each rank."
