"""What ``init``, ``kernel`` and ``tick`` did, in words."""

import shlex
from collections.abc import Iterator

import click

from longpole._base.runs import Run
from longpole._base.units import format_metric
from longpole._base.wording import counted
from longpole._features.monitor.init import Init
from longpole._features.monitor.run_kernel import KernelRuns, Kernels
from longpole._features.monitor.schedule import JobSummary
from longpole._features.monitor.tick import Tick
from longpole._render.terminal import table, wrap

_MOST_METRICS = 24


def _job_line(job: JobSummary, word: str | None = None) -> str:
    number = f" as job {job.number}" if job.number and job.scheduler == "slurm" else ""
    reason = f": {job.reason}" if job.reason else ""
    return f"{word or job.state.replace('_', ' '):<11} {job.subject}{number}{reason}"


def print_job(job: JobSummary) -> None:
    click.echo(_job_line(job), err=True)


def of_init(result: Init, named: bool) -> str:
    kernels = ", ".join(dict.fromkeys(subject.kernel for subject in result.subjects))
    found = {
        "resource": result.resource
        + (f", Slurm partition {result.partition}" if result.partition else ", local"),
        "directories": ", ".join(result.directories),
        "kernels": f"{kernels} ({len(result.subjects)} jobs in all)",
        "not found": ", ".join(result.missing),
        "store": str(result.store),
    }
    config = f" --config {shlex.quote(str(result.config))}" if named else ""
    lines = [
        f"Wrote {result.config}",
        *(wrap(f"{name:<12} {text}", indent=2, hanging=13) for name, text in found.items() if text),
        f"\nRead it, and run everything once:\n  longpole tick --wait{config}",
        f"Then add this line with crontab -e:\n  {result.cron}",
        f"To see the results:\n  longpole serve --store {shlex.quote(str(result.store))}",
    ]
    return "\n".join(lines)


def of_kernels(result: Kernels) -> str:
    rows = [("kernel", "program", "measures")]
    for kernel in result.kernels:
        program = (
            str(kernel.program or "built in") if kernel.available else f"not found: {kernel.programs[0]}"
        )
        rows.append((kernel.name, program, kernel.summary))
    return table(rows, "<<<", indent=0)


def of_runs(result: KernelRuns) -> str:
    latest = {run.subject: run for run in result.runs}
    parts = [_described(run) for run in latest.values()]
    if result.runs:
        parts.append(f"{counted(len(result.runs), 'run')} stored in {result.store}")
    if unfinished := [job for job in result.jobs if job.run is None]:
        numbers = ", ".join(str(job.number) for job in unfinished)
        parts.append(
            f"Submitted as {numbers}. To collect: longpole tick --store {shlex.quote(str(result.store))}"
        )
    return "\n\n".join(parts)


def _described(run: Run) -> str:
    lines = [click.style(f"{run.subject}: {run.status}", bold=True) + f"  (run {run.id})"]
    if run.cause:
        lines.append(wrap(run.cause, indent=2))
    if rows := [(metric.name, format_metric(metric.value, metric.unit)) for metric in run.metrics]:
        lines.append(table([("metric", "value"), *rows[:_MOST_METRICS]], "<>"))
    if len(rows) > _MOST_METRICS:
        lines.append(f"  and {len(rows) - _MOST_METRICS} more, which longpole runs show lists")
    return "\n".join(lines)


def of_tick(result: Tick, dry_run: bool, with_jobs: bool, with_totals: bool) -> str:
    jobs = _job_lines(result, dry_run) if with_jobs else ()
    return "\n".join([*jobs, *_findings(result), *[_totals(result, dry_run)] * with_totals])


def _job_lines(result: Tick, dry_run: bool) -> Iterator[str]:
    yield from map(_job_line, result.collected)
    collected = {job.id for job in result.collected}
    for job in result.submitted:
        if job.id not in collected:
            yield _job_line(job, "due" if dry_run else "submitted")


def _findings(result: Tick) -> Iterator[str]:
    yield from dict.fromkeys(_job_line(job, "deferred") for job in result.deferred)
    for event in result.events:
        yield wrap(f"{'regression':<11} {event.summary}", hanging=12)
    for alert in result.alerts:
        if not alert.error:
            yield f"{'alerted':<11} by {alert.channel}: {alert.subject}"


def _totals(result: Tick, dry_run: bool) -> str:
    submitted = counted(len(result.submitted), "job")
    if dry_run:
        return f"{submitted} would be submitted."
    jobs = (
        f"{submitted} submitted, {len(result.collected):,} collected, {len(result.unfinished):,} unfinished"
    )
    return f"{jobs}. {result.gate.headline(counted(len(result.events), 'regression') + ' open')}."
