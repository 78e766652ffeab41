"""longpole tick"""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from longpole._cli.monitor_options import config_option, job_line, print_job
from longpole._cli.output import output_options, print_json, print_warnings, wrap
from longpole._cli.store_options import store_option

if TYPE_CHECKING:
    from longpole._features.monitor.ticking import Tick

EXAMPLES = """\b
Examples:
  longpole tick
  longpole tick --dry-run
  longpole tick --burst 10 --kernel ior --note "before the patch" --wait"""


@click.command("tick", epilog=EXAMPLES)
@click.option("--wait", is_flag=True, help="Stay until the jobs have ended, and collect them.")
@click.option("--burst", type=int, metavar="N", help="Run each kernel N times, due or not, within the caps.")
@click.option("--note", metavar="TEXT", help="Attach this to each run of the burst.")
@click.option("--kernel", "kernels", multiple=True, metavar="NAME", help="Submit only this one. Repeatable.")
@click.option("--resource", "resources", multiple=True, metavar="NAME", help="Submit only there. Repeatable.")
@click.option("--dry-run", is_flag=True, help="Check the configuration and say what is due; change nothing.")
@click.option("--test-alerts", is_flag=True, help="Only send a test message to each [[alert]].")
@click.option(
    "--fail-on-regression", is_flag=True, help="Exit with 3 if a regression is open, and 4 if it cannot tell."
)
@config_option
@store_option
@output_options
def command(as_json: bool, fail_on_regression: bool, **options: Any) -> None:
    """Collect the jobs that have ended, submit those that are due, judge the runs, and send alerts.

    Run it every few minutes from cron, a systemd timer or a loop. Ticks may overlap, and may be killed.
    """
    from longpole._base.gates import hang_is_unknown
    from longpole._features.monitor.ticking import tick

    live = options["wait"] and not options["dry_run"]
    with hang_is_unknown(fail_on_regression):
        result = tick(progress=print_job if live else None, **options)
    if as_json:
        print_json(result)
    else:
        for line in (*([] if live else _job_lines(result, options["dry_run"])), *_findings(result)):
            click.echo(line)
        if not options["test_alerts"]:
            click.echo(_totals(result, options["dry_run"]))
    print_warnings(result.warnings)
    if options["test_alerts"] and any(alert.error for alert in result.alerts):
        sys.exit(1)
    if fail_on_regression:
        sys.exit(result.gate.exit_code)


def _job_lines(result: "Tick", dry_run: bool) -> Iterator[str]:
    yield from map(job_line, result.collected)
    collected = {job.id for job in result.collected}
    for job in result.submitted:
        if job.id not in collected:
            yield job_line(job, "due" if dry_run else "submitted")


def _findings(result: "Tick") -> Iterator[str]:
    yield from dict.fromkeys(job_line(job, "deferred") for job in result.deferred)
    for event in result.events:
        yield wrap(f"{'regression':<11} {event.summary}", hanging=12)
    for alert in result.alerts:
        if not alert.error:
            yield f"{'alerted':<11} by {alert.channel}: {alert.subject}"


def _totals(result: "Tick", dry_run: bool) -> str:
    from longpole._base.wording import counted

    submitted = counted(len(result.submitted), "job")
    if dry_run:
        return f"{submitted} would be submitted."
    jobs = (
        f"{submitted} submitted, {len(result.collected):,} collected, {len(result.unfinished):,} unfinished"
    )
    return f"{jobs}. {result.gate.headline(counted(len(result.events), 'regression') + ' open')}."
