"""A file for each remedy. docs/internals/contributing.md shows how to add one."""

from importlib import import_module

from longpole._features.diagnose.remedy import Remedy

# Of two that save the same, the earlier is listed first.
_MODULES = (
    *("repeated_reads", "repeated_writes", "needless_syncs", "reopening", "missing_files", "small_files"),
    *("small_writes", "small_reads", "independent_io", "strided_requests", "random_requests"),
    *("misaligned_requests", "misaligned_memory", "data_sieving", "shared_opens", "layout", "one_rank_io"),
    *("few_aggregators", "small_collective_buffers", "imbalance", "slow_target", "stragglers"),
    *("few_workers", "short_prefetch", "no_prefetch", "blocking_checkpoints", "slow_ranks"),
)

REMEDIES: tuple[Remedy, ...] = tuple(import_module(f"{__name__}.{name}").REMEDY for name in _MODULES)
