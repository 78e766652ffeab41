import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from longpole._base.errors import InputError
from longpole._base.wording import listing, shorten
from longpole._cli import analysis
from longpole._cli.output import output_options
from longpole._cli.read_options import read_options
from longpole._cli.store_options import selection_options, store_option

EXAMPLES = """\b
Examples:
  longpole watch bandwidth.csv --better larger --report changes.html
  longpole watch --kernel 'ior*' --fail-on-regression
  longpole watch --accept 3fa9c1 --note "the price of the security patch"
  longpole watch --kernel hpcc --set-region 2026-03-01..2026-03-21"""


# Of a standstill, and of waiting for the store's first answer. NRPE gives a plugin 10 s.
_NAGIOS_SECONDS, _NAGIOS_STORE_SECONDS = 7, 5


class _Command(click.Command):
    """Nagios would take exit code 2 for a regression, so under ``--nagios`` every error is UNKNOWN."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _unknown_on_error("--nagios" in args):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _unknown_on_error(ctx.params["nagios"]):
            if ctx.params["nagios"]:
                from longpole._cli.watchdog import continue_in_child

                continue_in_child("A file that it reads or writes", _NAGIOS_SECONDS)
            return super().invoke(ctx)


@contextmanager
def _unknown_on_error(nagios: bool) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not nagios or isinstance(error, click.exceptions.Exit) or "--debug" in sys.argv:
            raise
        from longpole._features.watch.export import UNKNOWN, nagios_line

        cause = error.format_message() if isinstance(error, click.ClickException) else str(error)
        click.echo(nagios_line(UNKNOWN, cause))
        sys.exit(UNKNOWN)


@click.command("watch", cls=_Command, epilog=EXAMPLES)
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--metric", "metrics", metavar="NAME", multiple=True, help="Only this metric. Repeatable.")
@click.option(
    "--min-change", default=1.0, show_default=True, metavar="PERCENT", help="Less than this is no regression."
)
@click.option(
    "--rule",
    type=click.Choice(["robust", "xdmod"]),
    default="robust",
    show_default=True,
    help="Control regions: one for each level, or XDMoD's mean ± 3 SD of the first 20 runs.",
)
@click.option("--set-region", metavar="FROM[..UNTIL]", help="Judge the runs from then on by this period.")
@click.option("--reset-region", is_flag=True, help="Go back to automatic control regions.")
@click.option(
    "--accept", metavar="EVENT", multiple=True, help="Take this regression for the new normal. Repeatable."
)
@click.option("--reopen", metavar="EVENT", multiple=True, help="Take an acceptance back. Repeatable.")
@click.option("--note", metavar="TEXT", help="Why it is accepted or reopened.")
@click.option(
    "--max-age", metavar="TIME", help="An older newest run is stale.  [default: by the series' pauses]"
)
@click.option("--retire", is_flag=True, help="The series that have stopped did so on purpose.")
@click.option(
    "--fail-on-regression",
    is_flag=True,
    help="Exit with 3 while a regression is open, and 4 if it cannot tell.",
)
@click.option("--nagios", is_flag=True, help="Answer as a Nagios plugin, with its exit codes.")
@click.option("--prometheus", metavar="FILE.prom", help="Also write a file for node_exporter's collector.")
@store_option
@selection_options
@read_options
@analysis.report_option
@output_options
def command(
    files: tuple[str, ...],
    fail_on_regression: bool,
    nagios: bool,
    prometheus: str | None,
    report: str | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find when each series changed, by how much, and what changed with it.

    FILE is a table of times and values, or the output of benchmarks. Without one, the store is judged.
    """
    from longpole._base.gates import hang_is_unknown
    from longpole._base.outputs import PROMETHEUS, REPORT, check_outputs, write_output
    from longpole._features.report import write_report
    from longpole._features.watch import export as watch_export
    from longpole._features.watch.run import watch
    from longpole._features.watch.text import summary
    from longpole._store import Store

    if nagios and as_json:
        raise InputError("--nagios and --json both want the output. Choose one.")
    check_outputs({REPORT: report, PROMETHEUS: prometheus}, files, force)
    decided = {
        name: options.pop(name)
        for name in ("set_region", "reset_region", "accept", "reopen", "note", "retire")
    }
    if files:
        options["region"] = _region_of_files(**decided)
    else:
        _decide(**decided, **options)
    selection = options.pop("selection")
    if nagios or prometheus:  # both speak of the present
        options["max_age"] = options["max_age"] or "auto"
    try:
        if nagios and not files:
            Store(options["store"], _NAGIOS_STORE_SECONDS)  # whose error names the path
        with hang_is_unknown(fail_on_regression):
            result = watch(files, **options, **vars(selection))
    except Exception:
        if prometheus:  # or the last answer would stand
            write_output(PROMETHEUS, prometheus, watch_export.prometheus(None), files, force)
        raise
    if prometheus:
        write_output(PROMETHEUS, prometheus, watch_export.prometheus(result), files, force)
    if nagios:
        code, text = watch_export.nagios(result)
        if report:
            write_report(result, report, force=force)
        click.echo(text)
        sys.exit(code)
    analysis.answer(result, summary(result), report, as_json, force)
    if fail_on_regression:
        sys.exit(result.gate.exit_code)


def _period(text: str) -> tuple[str, str | None]:
    since, _, until = text.partition("..")
    return since, until or None


def _region_of_files(set_region: str | None, **others: object) -> tuple[str, str | None] | None:
    if given := [name for name, value in others.items() if value]:
        flag = given[0].replace("_", "-")
        raise InputError(f"--{flag} is kept in a store. Put the files there with longpole import.")
    return _period(set_region) if set_region else None


def _decide(store: str | None, **given: Any) -> None:
    from longpole._features.watch.deciding import accept, retire, set_region

    if given["set_region"] and given["reset_region"]:
        raise InputError("--set-region and --reset-region contradict each other.")
    if given["note"] and not (given["accept"] or given["reopen"]):
        raise InputError("--note goes with --accept or --reopen.")
    for action, done in (("accept", "Accepted"), ("reopen", "Reopened")):
        for id in given[action]:
            for event in accept(
                id, store=store, note=given["note"], undo=action == "reopen", better=given["better"]
            ):
                click.echo(f"{done}: {event.summary}", err=True)
    if given["retire"]:
        retired = retire(store=store, **vars(given["selection"]))
        subjects = listing(
            [shorten(str(subject)) for subject in dict.fromkeys(one.subject for one in retired)], 5
        )
        click.echo(f"Retired {len(retired):,} series, of {subjects}.", err=True)
    if given["set_region"] or given["reset_region"]:
        period = _period(given["set_region"]) if given["set_region"] else (None, None)
        if not given["selection"].takes_whole_subjects:
            raise InputError(
                "a region belongs to whole series. Leave out --since, --until and --environment."
            )
        chosen = {name: value for name, value in vars(given["selection"]).items() if value}
        series = set_region(*period, store=store, metrics=given["metrics"], **chosen)
        click.echo(
            f"{'Set' if period[0] else 'Reset'} the control region of {len(series):,} series.", err=True
        )
