import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from longpole._cli.analysis import options
from longpole._cli.output import output_options, print_json, print_warnings
from longpole._cli.store_options import selection_options, store_option

if TYPE_CHECKING:
    from longpole._features.runs.listing import Runs
    from longpole._store import Selection

EXAMPLES = """\b
Examples:
  longpole runs --kernel ior --since 30d
  longpole runs show 3fa9c2
  longpole runs exclude 3fa9c2 --reason "during maintenance"
  longpole runs export --out runs.csv"""
SCREENFUL = 40

ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)
choosing: Callable[[Any], Any] = options(
    selection_options,
    click.option("--status", type=click.Choice(["ok", "suspect", "failed"]), help="Only runs that ended so."),
    click.option("--last", type=int, metavar="N", help="Only the newest N."),
)


def _chosen(store: str | None, selection: "Selection", status: str | None, last: int | None) -> "Runs":
    from longpole._features.runs.listing import runs

    return runs(store=store, last=last, **{**vars(selection), "status": status})


def _answer(result: "Runs", as_json: bool, if_none: str = "No runs.") -> None:
    from longpole._cli.terminal import print_blocks
    from longpole._features.runs.text import listing

    if as_json:
        print_json(result)
    elif result.runs:
        print_blocks([listing(result.runs)])
    else:
        click.echo(if_none)
    print_warnings(result.warnings)


@click.group("runs", invoke_without_command=True, epilog=EXAMPLES)
@store_option
@choosing
@click.option("--all", "everything", is_flag=True, help=f"List more than the newest {SCREENFUL}.")
@output_options
@click.pass_context
def command(ctx: click.Context, /, as_json: bool, everything: bool, **chosen: Any) -> None:
    """List the stored runs, oldest first. An ID may be cut short."""
    if ctx.invoked_subcommand:
        _hand_down(ctx, ctx.invoked_subcommand)
        return
    capped = not (as_json or everything or chosen["last"] is not None)
    if capped:
        chosen["last"] = SCREENFUL
    result = _chosen(**chosen)
    _answer(result, as_json)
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
@store_option
@output_options
def show(id: str, name: str | None, store: str | None, as_json: bool) -> None:
    """Show one run's metrics, nodes, notes and environment."""
    from longpole._cli.terminal import print_blocks
    from longpole._features.runs.listing import runs
    from longpole._features.runs.text import details

    if name and as_json:
        raise click.UsageError("a file is printed as it is, so leave out --json.")
    result = runs(id, store=store)
    if name:
        click.echo(result.read(id, name), nl=False)
    elif as_json:
        print_json(result)
    else:
        print_blocks([details(result.runs[0], result.store.files(id))])
    print_warnings(result.warnings)


@command.command(epilog='\b\nExample:\n  longpole runs annotate 3fa9c2 "first run on the new servers"')
@ids_argument
@click.argument("note")
@store_option
@output_options
def annotate(ids: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Add a note to runs."""
    from longpole._features.runs import listing

    _answer(listing.annotate(*ids, **given), as_json)


@command.command(epilog='\b\nExample:\n  longpole runs exclude 3fa9c2 --reason "during maintenance"')
@ids_argument
@click.option("--reason", metavar="TEXT", help="Kept as a note.")
@click.option("--undo", is_flag=True, help="Take them back.")
@store_option
@output_options
def exclude(ids: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Leave runs out of every analysis, without deleting them."""
    from longpole._features.runs import listing

    _answer(listing.exclude(*ids, **given), as_json)


@command.command(epilog="\b\nExample:\n  longpole runs export --kernel ior --out ior.csv")
@click.option("--out", metavar="FILE", help="A name that ends in .json means --json.  [default: stdout]")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@store_option
@choosing
@output_options
def export(out: str | None, force: bool, as_json: bool, **chosen: Any) -> None:
    """Write runs as CSV, with one row for each metric, or as JSON."""
    from longpole._base.outputs import RUNS, check_outputs, write_output
    from longpole._store import Store

    check_outputs({RUNS: out}, force=force)
    if out:
        Store.existing(chosen["store"])  # or a mistyped path would empty the last export
    result = _chosen(**chosen)
    as_json = as_json or (out or "").lower().endswith(".json")
    text = json.dumps(result.to_dict(), indent=2) + "\n" if as_json else result.to_csv()
    if out:
        write_output(RUNS, out, text, force=force)
        click.echo(f"Exported {len(result.runs):,} to {out}", err=True)
    else:
        click.echo(text.encode(), nl=False)
    print_warnings(result.warnings)


@command.command(epilog="\b\nExample:\n  longpole runs reparse --kernel ior")
@store_option
@choosing
@output_options
def reparse(as_json: bool, **chosen: Any) -> None:
    """Read stored outputs again, and list the runs that changed."""
    from longpole._features.runs import upkeep

    found = _chosen(**chosen)
    _answer(upkeep.reparse(found.store, found.runs), as_json, "Every run reads as before.")


@command.command(epilog="\b\nExample:\n  longpole runs pack --store /project/history")
@store_option
@output_options
def pack(store: str | None, as_json: bool) -> None:
    """Join each past month's files into one, to spare inodes."""
    from longpole._features.runs import upkeep
    from longpole._store import Store

    result = upkeep.pack(Store.existing(store))
    if as_json:
        print_json(result)
    else:
        click.echo(f"Files saved: {result.files_saved:,}.")
    print_warnings(result.warnings)
