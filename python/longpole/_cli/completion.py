from dataclasses import dataclass

import click

from longpole._base.results import Caveat, Result
from longpole._cli.completing import SHELLS, VARIABLE
from longpole._cli.output import output_options, print_json

EXAMPLES = """\b
Examples:
  longpole completion bash >> ~/.bashrc
  longpole completion zsh >> ~/.zshrc
  longpole completion fish > ~/.config/fish/completions/longpole.fish"""


@dataclass(frozen=True)
class Completion(Result):
    shell: str
    script: str
    warnings: tuple[Caveat, ...] = ()


@click.command("completion", epilog=EXAMPLES)
@click.argument("shell", type=click.Choice(list(SHELLS)))
@output_options
def command(shell: str, as_json: bool) -> None:
    """Print the script that makes Tab complete commands, options, choices, kernels and paths."""
    root = click.get_current_context().find_root().command
    script = SHELLS[shell](root, {}, "longpole", VARIABLE).source()
    if as_json:
        print_json(Completion(shell, script))
    else:
        click.echo(f"\n{script}", nl=False)  # The file that it is added to may lack its last newline.
