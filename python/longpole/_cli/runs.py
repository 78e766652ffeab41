import json
from functools import partial
from typing import Any

import click

from longpole._base.outputs import RUNS, check_outputs, write_output
from longpole._cli.completing import completer
from longpole._cli.flags import argument, flags
from longpole._cli.output import Output, print_warnings, with_output
from longpole._features.options import StoreOptions
from longpole._features.runs.options import RunsOptions

EXAMPLES = """\b
Examples:
  longpole runs --kernel ior --since 30d
  longpole runs show 3fa9c2
  longpole runs exclude 3fa9c2 --reason "during maintenance"
  longpole runs export --out runs.csv"""
SCREENFUL = 40


@click.group("runs", invoke_without_command=True, epilog=EXAMPLES)
@flags(RunsOptions)
@click.option("--all", "everything", is_flag=True, help=f"List more than the newest {SCREENFUL}.")
@with_output
@click.pass_context
def command(ctx: click.Context, /, output: Output, everything: bool, **options: Any) -> None:
    """List the stored runs, oldest first. An ID may be cut short."""
    if ctx.invoked_subcommand:
        _hand_down(ctx, ctx.invoked_subcommand)
        return
    from longpole._features.runs import run, text

    capped = not (output.as_json or everything or "last" in options)
    if capped:
        options["last"] = SCREENFUL
    result = run.runs(**options)
    output.answer(result, text.summary)
    if capped and len(result.runs) == SCREENFUL:
        click.echo(f"These are the newest {SCREENFUL}. For any older ones, add --all.", err=True)


def _hand_down(ctx: click.Context, name: str) -> None:
    """Options may stand before the subcommand as well as after it."""
    given = {key: value for key, value in ctx.params.items() if value not in (None, False, {})}
    taken = {option.name for option in command.commands[name].params}
    for option in command.params:
        if option.name in given.keys() - taken:
            raise click.UsageError(f"{option.opts[0]} does not apply to runs {name}.")
    as_typed = {
        key: [f"{k}={v}" for k, v in value.items()] for key, value in given.items() if type(value) is dict
    }
    ctx.default_map = {name: given | as_typed}


@command.command(epilog="\b\nExample:\n  longpole runs show 3fa9c2 --output | less")
@click.argument("id")
@click.option("--output", "name", flag_value="output.txt", help="Print only its raw output.")
@click.option("--file", "name", metavar="NAME", help="Print only this file of it.")
@flags(StoreOptions)
@with_output
def show(id: str, name: str | None, output: Output, **options: Any) -> None:
    """Show one run's metrics, nodes, notes and environment."""
    from longpole._features.runs import run, text

    if name and output.as_json:
        raise click.UsageError("a file is printed as it is, so leave out --json.")
    result = run.runs(id, **options)
    if name:
        click.echo(result.read(id, name), nl=False)
    output.answer(result, lambda _: "" if name else [text.details(result.runs[0], result.store.files(id))])


@command.command(epilog='\b\nExample:\n  longpole runs annotate 3fa9c2 "first run on the new servers"')
@argument("ids", "ID...")
@click.argument("note")
@flags(StoreOptions)
@with_output
def annotate(ids: tuple[str, ...], output: Output, **options: Any) -> None:
    """Add a note to runs."""
    from longpole._features.runs import run, text

    output.answer(run.annotate(*ids, **options), text.summary)


@command.command(epilog='\b\nExample:\n  longpole runs exclude 3fa9c2 --reason "during maintenance"')
@argument("ids", "ID...")
@click.option("--reason", metavar="TEXT", help="Why they are excluded; kept as a note.")
@click.option("--undo", is_flag=True, help="Include the runs again.")
@flags(StoreOptions)
@with_output
def exclude(ids: tuple[str, ...], output: Output, **options: Any) -> None:
    """Leave runs out of every analysis, without deleting them."""
    from longpole._features.runs import run, text

    output.answer(run.exclude(*ids, **options), text.summary)


@command.command(epilog="\b\nExample:\n  longpole runs export --kernel ior --out ior.csv")
@click.option(
    "--out",
    metavar="FILE",
    shell_complete=completer("FILE"),
    help="The file to write, as JSON if it ends in .json.  [default: stdout]",
)
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@flags(RunsOptions)
@with_output
def export(out: str | None, force: bool, output: Output, **options: Any) -> None:
    """Write runs as CSV, with one row for each metric, or as JSON."""
    from longpole._features.runs.run import runs
    from longpole._store import Store

    check_outputs({RUNS: out}, force=force)
    if out:
        Store.existing(options.get("store"))  # or a mistyped path would empty the last export
    result = runs(**options)
    as_json = output.as_json or (out or "").lower().endswith(".json")
    text = json.dumps(result.to_dict(), indent=2) + "\n" if as_json else result.to_csv()
    if out:
        write_output(RUNS, out, text, force=force)
        click.echo(f"Exported {len(result.runs):,} to {out}", err=True)
    else:
        click.echo(text.encode(), nl=False)
    print_warnings(result.warnings)


@command.command(epilog="\b\nExample:\n  longpole runs reparse --kernel ior")
@flags(RunsOptions)
@with_output
def reparse(output: Output, **options: Any) -> None:
    """Read stored outputs again, and list the runs that changed."""
    from longpole._features.runs import maintenance, run, text

    found = run.runs(**options)
    changed = maintenance.reparse(found.store, found.runs)
    output.answer(changed, partial(text.summary, if_none="Every run reads as before."))


@command.command(epilog="\b\nExample:\n  longpole runs pack --store /project/history")
@flags(StoreOptions)
@with_output
def pack(output: Output, store: str | None = None) -> None:
    """Join each past month's files into one, to spare inodes."""
    from longpole._features.runs import maintenance
    from longpole._store import Store

    output.answer(
        maintenance.pack(Store.existing(store)), lambda packed: f"Files saved: {packed.files_saved:,}."
    )
