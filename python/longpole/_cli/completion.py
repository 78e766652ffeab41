from dataclasses import dataclass

import click

from longpole._base.results import Caveat, Result
from longpole._cli.completing import SHELLS, VARIABLE
from longpole._cli.output import Output, with_output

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
@with_output
def command(shell: str, output: Output) -> None:
    """Print the script that makes Tab complete commands, options, choices, kernels and paths."""
    root = click.get_current_context().find_root().command
    script = SHELLS[shell](root, {}, "longpole", VARIABLE).source()
    # The file that it is added to may lack its last newline.
    output.answer(Completion(shell, script), lambda _: f"\n{script.rstrip()}")
