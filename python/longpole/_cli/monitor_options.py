"""What the commands that run kernels share."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from longpole._features.monitor.schedule import JobSummary

config_option = click.option(
    "--config",
    metavar="FILE",
    help="The configuration.  [default: LONGPOLE_CONFIG, or ~/.config/longpole/config.toml]",
)


def job_line(job: "JobSummary", word: str | None = None) -> str:
    number = f" as job {job.number}" if job.number and job.scheduler == "slurm" else ""
    reason = f": {job.reason}" if job.reason else ""
    return f"{word or job.state.replace('_', ' '):<11} {job.subject}{number}{reason}"


def print_job(job: "JobSummary") -> None:
    click.echo(job_line(job), err=True)
