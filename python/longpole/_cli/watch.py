import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import click

from longpole._base.errors import InputError
from longpole._base.options import Options, option, repeatable, switch
from longpole._base.outputs import PROMETHEUS, write_output
from longpole._base.selection import Selection
from longpole._base.wording import listing, shorten
from longpole._cli.completing import completer
from longpole._cli.flags import argument, flags
from longpole._cli.output import ReportOutput, with_report
from longpole._features.watch.options import WatchOptions

EXAMPLES = """\b
Examples:
  longpole watch bandwidth.csv --better larger --report changes.html
  longpole watch --kernel 'ior*' --fail-on-regression
  longpole watch --accept 3fa9c1 --note "the price of the security patch"
  longpole watch --kernel hpcc --set-region 2026-03-01..2026-03-21"""


# Of a standstill, and of waiting for the store's first answer. NRPE gives a plugin 10 s.
_NAGIOS_SECONDS, _NAGIOS_STORE_SECONDS = 7, 5


@dataclass(frozen=True, kw_only=True)
class _Decisions(Options):
    set_region: str | None = option(
        "FROM[..UNTIL]", "Make a control region of this period, for all runs from FROM on."
    )
    reset_region: bool = switch("Go back to automatic control regions.")
    accept: tuple[str, ...] = repeatable("EVENT", "Accept this regression as the new normal.")
    reopen: tuple[str, ...] = repeatable("EVENT", "Take an acceptance back.")
    note: str | None = option("TEXT", "Why it is accepted or reopened.")
    retire: bool = switch("Declare that the stale series were stopped on purpose.")


class _Command(click.Command):
    """Nagios would take exit code 2 for a regression, so under ``--nagios`` every error is UNKNOWN."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _unknown_on_error("--nagios" in args):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _unknown_on_error(ctx.params["nagios"]):
            if ctx.params["nagios"]:
                from longpole._process.forking import continue_in_child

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
@argument("files", "[FILE]...")
@flags(WatchOptions)
@flags(_Decisions, into="decisions")
@click.option(
    "--fail-on-regression",
    is_flag=True,
    help="Exit with 3 while a regression is open, and 4 if it cannot tell.",
)
@click.option("--nagios", is_flag=True, help="Answer as a Nagios plugin, with its exit codes.")
@click.option(
    "--prometheus",
    metavar="FILE.prom",
    shell_complete=completer("FILE"),
    help="Also write a file for node_exporter's collector.",
)
@with_report
def command(
    files: tuple[str, ...],
    decisions: _Decisions,
    fail_on_regression: bool,
    nagios: bool,
    prometheus: str | None,
    output: ReportOutput,
    **options: Any,
) -> None:
    """Find when each series changed, by how much, and what changed with it.

    FILE is a table of times and values, or the output of benchmarks. Without one, the store is judged.
    """
    from longpole._base.gates import hang_is_unknown
    from longpole._features.report import write_report
    from longpole._features.watch import export
    from longpole._features.watch.run import watch
    from longpole._features.watch.text import summary
    from longpole._store import Store

    if nagios and output.as_json:
        raise InputError("--nagios and --json both want the output. Choose one.")
    output.check(files, {PROMETHEUS: prometheus})
    if files:
        options["region"] = _region_of_files(decisions)
    else:
        _decide(decisions, WatchOptions(**options))
    if nagios or prometheus:  # both speak of the present
        options.setdefault("max_age", "auto")
    try:
        if nagios and not files:
            Store(options.get("store"), _NAGIOS_STORE_SECONDS)  # whose error names the path
        with hang_is_unknown(fail_on_regression):
            result = watch(files, **options)
    except Exception:
        if prometheus:  # or the last answer would stand
            write_output(PROMETHEUS, prometheus, export.prometheus(None), files, output.force)
        raise
    if prometheus:
        write_output(PROMETHEUS, prometheus, export.prometheus(result), files, output.force)
    if nagios:
        code, text = export.nagios(result)
        if output.report:
            write_report(result, output.report, force=output.force)
        click.echo(text)
        sys.exit(code)
    output.answer(result, summary)
    if fail_on_regression:
        sys.exit(result.gate.exit_code)


def _period(text: str) -> tuple[str, str | None]:
    since, _, until = text.partition("..")
    return since, until or None


def _region_of_files(decisions: _Decisions) -> tuple[str, str | None] | None:
    for flag, field, _ in decisions.declared():
        if getattr(decisions, field.name) and flag != "--set-region":
            raise InputError(f"{flag} is kept in a store. Put the files there with longpole import.")
    return _period(decisions.set_region) if decisions.set_region else None


def _decide(decisions: _Decisions, options: WatchOptions) -> None:
    from longpole._features.watch.actions import accept, retire, set_region

    store, selection = options.store, options.part(Selection)
    if decisions.set_region and decisions.reset_region:
        raise InputError("--set-region and --reset-region contradict each other.")
    if decisions.note and not (decisions.accept or decisions.reopen):
        raise InputError("--note goes with --accept or --reopen.")
    for ids, undo in ((decisions.accept, False), (decisions.reopen, True)):
        for id in ids:
            for event in accept(id, store=store, note=decisions.note, undo=undo, better=options.better):
                click.echo(f"{'Reopened' if undo else 'Accepted'}: {event.summary}", err=True)
    if decisions.retire:
        retired = retire(store=store, **vars(selection))
        subjects = [shorten(str(subject)) for subject in dict.fromkeys(one.subject for one in retired)]
        click.echo(f"Retired {len(retired):,} series, of {listing(subjects, 5)}.", err=True)
    if decisions.set_region or decisions.reset_region:
        period = _period(decisions.set_region) if decisions.set_region else (None, None)
        if selection.since or selection.until:
            raise InputError("a region belongs to whole series. Leave out --since and --until.")
        chosen = {name: value for name, value in vars(selection).items() if value}
        series = set_region(*period, store=store, metrics=options.metrics, **chosen)
        click.echo(
            f"{'Set' if period[0] else 'Reset'} the control region of {len(series):,} series.", err=True
        )
