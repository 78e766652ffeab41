"""What all commands have in common."""

import click
import pytest
from longpole._cli.main import COMMANDS, longpole


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["chek", "."], 'error: there is no command "chek". Did you mean "check"?'),
        (["predict", "lat.csv"], "error: missing option '--slowest-of'."),
        (["kernel", "run"], "error: missing argument 'KERNEL...'."),
    ],
)
def test_bad_usage_reads_like_any_other_error(cli, arguments, complaint):
    first, usage, _ = cli(*arguments, code=2).stderr.splitlines()
    assert first == complaint
    assert usage.startswith("Usage: longpole ")


@pytest.mark.parametrize("name", COMMANDS)
def test_options_are_described_alike(name):
    command = longpole.get_command(click.Context(longpole), name)
    for each in (command, *getattr(command, "commands", {}).values()):
        for option in (param for param in each.params if isinstance(param, click.Option)):
            assert option.help and "Default:" not in option.help, option.opts
            assert option.is_flag or option.metavar or isinstance(option.type, click.Choice), option.opts
