"""What a caller of the public functions is told."""

import pickle

import longpole
import numpy as np
import pytest

VALUES = np.random.default_rng(1).gumbel(10, 1, 500)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: longpole.predict(VALUES, 0), "`slowest_of` must be a whole number"),
        (lambda: longpole.fit(VALUES, pivot="--seed"), '`pivot` cannot be "--seed".'),
        (
            lambda: longpole.probe(".", out="a.csv", interval=1, back_to_back=True),
            "`interval` contradicts back_to_back=True.",
        ),
        (
            lambda: longpole.probe(".", out="a.csv", hints="a=1"),
            '`hints` is for MPI-IO. Add api="mpiio" or api="mpiio-collective".',
        ),
        (lambda: longpole.compare(VALUES), "divide one history with `split_at`."),
        (
            lambda: longpole.init(scheduler="local", account="a"),
            '`partition` and `account` need scheduler="slurm".',
        ),
        (lambda: longpole.predict(VALUES, 8, nodes=2), "`nodes` matters only"),
        (lambda: longpole.predict(VALUES, 8, nodes=2), "longpole check DIR --slowest-of 8 --nodes 2"),
    ],
)
def test_an_error_names_arguments_but_leaves_commands_and_quotes(call, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(longpole.InputError) as raised:
        call()
    assert message in str(raised.value)


def test_advice_names_arguments_in_python_and_flags_in_the_shell(cli, tmp_path):
    np.savetxt(tmp_path / "before.txt", VALUES)
    np.savetxt(tmp_path / "after.txt", VALUES + 5)
    sides = tmp_path / "before.txt", tmp_path / "after.txt"
    result = longpole.compare(*sides)
    for warnings in (result.warnings, result.gate.unknowns):
        assert 'better="larger" or better="smaller"' in " ".join(map(str, warnings))
    assert "--better larger or --better smaller" in cli("compare", *sides, "--json").stdout


def test_saving_over_another_file_names_the_argument(tmp_path):
    (notes := tmp_path / "notes").write_text("mine")
    fit = longpole.fit(VALUES, replicates=0)
    for save in (fit.save, lambda path: longpole.write_report(fit, path)):
        with pytest.raises(longpole.InputError, match="replace it with force=True"):
            save(notes)


def test_a_function_describes_its_options_and_can_go_to_another_process():
    assert "per_round: Use the slowest request of each round." in longpole.fit.__doc__
    assert pickle.loads(pickle.dumps(longpole.fit)) is longpole.fit
