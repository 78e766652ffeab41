"""A run, fully decided, and the form in which the worker takes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from longpole._base.sample_file import cell, header_text
from longpole._features.probe.climb import planned_climbs
from longpole._features.probe.existing import ExistingData
from longpole._features.probe.footprint import Footprint, files_of, threads_for
from longpole._features.probe.layouts.placement import SEVERAL, Target
from longpole._features.probe.limits import UNLIMITED
from longpole._features.probe.options import STREAMED, ParsedOptions, Step
from longpole._features.probe.result import Limits
from longpole._models.memory import memory_time
from longpole._worker.directory_jobs import Survey
from longpole._worker.probe_jobs import Conditions, Output, PlannedStep, PlannedTarget, RunProbe
from longpole._worker.protocol import nanoseconds
from longpole._worker.ranks import World

# Filling the read files beyond their first block takes at most this share of the duration.
_FILL_SHARE = 0.05
_LONGEST_FILL = 0.5
# A stream must be long enough for read-ahead to grow.
_FILL_SHARE_OF_STREAMS = 0.2

# More requests than this, as small ones would make, slow the analysis and tell no more.
_MOST_IN_A_CLIMB = 300_000


@dataclass(frozen=True)
class Plan:
    cycle: Sequence[Step]
    options: ParsedOptions
    targets: Sequence[Target]
    out: Path
    replaces_out: bool
    survey: Survey
    world: World | None
    footprint: Footprint
    existing: ExistingData
    limits: Limits
    bypass: str
    settings: dict[str, str]

    @property
    def steps(self) -> list[Step]:
        """Each once, in the order of the worker's tallies."""
        return list(dict.fromkeys(self.cycle))

    @property
    def output(self) -> Output:
        is_gzip = self.out.suffix.lower() == ".gz"
        return Output(self.out, self.replaces_out, is_gzip, header_text(self.settings))

    def for_worker(self, seconds_spent: float) -> RunProbe:
        options, limits, world = self.options, self.limits, self.world
        steps = {step: number for number, step in enumerate(self.steps)}
        files = {key: number for number, key in enumerate(self.footprint.kinds)}
        processes = [rank.host for rank in world.ranks] if world else [self.survey.host]
        hosts = {host: number for number, host in enumerate(dict.fromkeys(processes))}
        reads = sum(step.op == "read" for step in steps)
        fill_share = _FILL_SHARE_OF_STREAMS if any(step.habit == STREAMED for step in steps) else _FILL_SHARE
        climb = options.climb
        return RunProbe(
            hosts=[cell(host) for host in hosts],
            processes=[hosts[host] for host in processes],
            threads=threads_for(self.cycle, world),
            scratch=world.scratch if world else None,
            targets=[
                PlannedTarget(
                    target.directory, "*" if target.name is SEVERAL else cell(target.name), target.stripes
                )
                for target in self.targets
            ],
            files=list(self.footprint.kinds.values()),
            existing=[file.path for file in self.existing.files],
            steps=[_for_worker(step, files[files_of(step)], options.budget_is_goal) for step in steps],
            cycle=[steps[step] for step in self.cycle],
            cycles=limits.rounds,
            climbs=planned_climbs(self.steps, climb, limits, self.footprint, world) if climb else [],
            hints=options.hints,
            back_to_back=options.back_to_back,
            interval=nanoseconds(options.interval),
            duration=nanoseconds(max(limits.duration - seconds_spent, 0)),
            max_bytes=limits.max_bytes,
            max_written=limits.max_written,
            max_requests=_MOST_IN_A_CLIMB if climb and limits.paced else UNLIMITED,
            paced=limits.paced,
            fill_time=nanoseconds(min(limits.duration * fill_share / max(reads, 1), _LONGEST_FILL)),
            output=self.output,
        )

    def fraction_done(self, n: int, bytes_moved: int, seconds: float) -> float:
        limits = self.limits
        requests = (limits.rounds or 0) * sum(step.concurrency for step in self.cycle)
        shares = (
            n / requests if requests else 0,
            bytes_moved / max(limits.max_bytes, 1),
            seconds / limits.duration,
        )
        return min(shares[-1] if limits.paced else max(shares), 1.0)


def _for_worker(step: Step, file: int, shares_time: bool) -> PlannedStep:
    uses = step.uses if shares_time else None
    from_memory = nanoseconds(memory_time(step.shares[0], bypassed=True))
    conditions = Conditions(step.concurrency, step.api, step.cache, step.stripe_count, step.stripe_size)
    return PlannedStep(file, step.concurrency, step.one_host, from_memory, uses, step.label, conditions)
