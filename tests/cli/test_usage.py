"""What all commands have in common."""

import pytest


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
