"""What the commands that analyse samples share: their options, and how they answer."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from longpole._cli.output import print_json, print_warnings
from longpole._models.families import PIVOT_RULES

if TYPE_CHECKING:
    from longpole._base.results import Reportable
    from longpole._render.blocks import Block

Command = TypeVar("Command", bound=Callable[..., Any])


def options(*each: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(each):
            command = option(command)
        return command

    return apply


input_options = options(
    click.option("--column", metavar="C", help="The column of values, by name or by number from 1."),
    click.option(
        "--unit", metavar="U", help="The unit of the values, if the file does not say: ns, us, ms, s."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if it is ambiguous."),
)
pool_option = click.option(
    "--pool", metavar="C", multiple=True, help="Do not keep this column's values apart. Repeatable."
)
seed_option = click.option("--seed", default=0, show_default=True, metavar="N", help="Seed of the bootstrap.")
report_option = options(
    click.option("--report", metavar="FILE.html", help="Also write a page with figures."),
    click.option("--force", is_flag=True, help="Let an output replace a file of another kind."),
)
model_options = options(
    click.option(
        "--group-by", metavar="C", multiple=True, help="Keep this column's values apart. Repeatable."
    ),
    pool_option,
    click.option("--per-round", is_flag=True, help="Use the slowest request of each round."),
    click.option(
        "--block-size", type=int, metavar="B", help="Use the slowest of every B consecutive samples."
    ),
    click.option(
        "--pivot",
        type=click.Choice(PIVOT_RULES),
        default="bic",
        show_default=True,
        help="How head and tail are divided: by BIC with a guard on the tail, or by the least KS distances.",
    ),
    click.option(
        "--replicates",
        default=199,
        show_default=True,
        metavar="N",
        help="Bootstrap replicates; 0 skips them.",
    ),
    seed_option,
)


def check_report(report: str | None, inputs: Iterable[str], force: bool) -> None:
    from longpole._base.outputs import REPORT, check_outputs

    check_outputs({REPORT: report}, inputs, force)


def answer(
    result: "Reportable", summary: "list[Block]", report: str | None, as_json: bool, force: bool = False
) -> None:
    from longpole._cli.terminal import print_blocks
    from longpole._features.report import write_report

    if as_json:
        print_json(result)
    else:
        print_blocks(summary)
    print_warnings(result.warnings)
    if report:
        click.echo(f"Report: {write_report(result, report, force=force)}", err=True)
