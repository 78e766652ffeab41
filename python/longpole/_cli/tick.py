import sys
from functools import partial
from typing import Any

import click

from longpole._cli.flags import flags
from longpole._cli.output import Output, with_output
from longpole._features.monitor.options import TickOptions

EXAMPLES = """\b
Examples:
  longpole tick
  longpole tick --dry-run
  longpole tick --burst 10 --kernel ior --note "before the patch" --wait"""


@click.command("tick", epilog=EXAMPLES)
@flags(TickOptions)
@click.option(
    "--fail-on-regression", is_flag=True, help="Exit with 3 if a regression is open, and 4 if it cannot tell."
)
@with_output
def command(fail_on_regression: bool, output: Output, **options: Any) -> None:
    """Collect the jobs that have ended, submit those that are due, judge the runs, and send alerts.

    Run it every few minutes from cron, a systemd timer or a loop. Ticks may overlap, and may be killed.
    """
    from longpole._base.gates import hang_is_unknown
    from longpole._features.monitor.text import of_tick, print_job
    from longpole._features.monitor.tick import tick

    dry_run, is_test = "dry_run" in options, "test_alerts" in options
    live = "wait" in options and not dry_run
    with hang_is_unknown(fail_on_regression):
        result = tick(progress=print_job if live else None, **options)
    output.answer(result, partial(of_tick, dry_run=dry_run, with_jobs=not live, with_totals=not is_test))
    if is_test and any(alert.error for alert in result.alerts):
        sys.exit(1)
    if fail_on_regression:
        sys.exit(result.gate.exit_code)
