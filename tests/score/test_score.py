import json
from pathlib import Path

import longpole
import numpy as np
import pytest

from benchmarks.truths import SPLICES, draw

TRUTH = SPLICES["exponential"]


@pytest.fixture(scope="module")
def quiet():
    return longpole.fit(draw(TRUTH, 20_000, 1), unit="ms", replicates=0)


def test_more_of_the_same_is_ordinary_and_a_slower_run_is_not(quiet):
    again = draw(TRUTH, 5000, 2)
    same, slower = (longpole.score(quiet, values, unit="ms").groups[0] for values in (again, 1.5 * again))
    assert (same.verdict, slower.verdict) == ("ordinary", "unlikely")
    assert same.threshold == pytest.approx(TRUTH.isf(0.001), rel=0.05)


def test_a_slower_middle_or_one_absurd_value_makes_a_group_unlikely(quiet):
    again = draw(TRUTH, 200, 2)
    for values in (1.1 * again, np.r_[again, 30]):
        assert longpole.score(quiet, values, unit="ms").groups[0].verdict == "unlikely"


def test_correlation_alone_does_not_make_a_group_unlikely(quiet):
    runs = (draw(TRUTH, 5000, seed, correlation=0.95) for seed in range(40))
    assert sum(longpole.score(quiet, run, unit="ms").groups[0].verdict == "unlikely" for run in runs) <= 2


def test_a_saved_model_judges_single_values_in_another_unit(quiet, tmp_path):
    quiet.save(tmp_path / "model.json")
    group = longpole.score(tmp_path / "model.json", [0.001, 0.02, TRUTH.isf(0.1) / 1000], unit="s").groups[0]
    assert [(slow.index, slow.value) for slow in group.slowest] == [(1, 0.02)]
    assert group.chances == pytest.approx([0.563, 0, 0.1], abs=0.01)


def test_a_model_of_version_1_gives_the_same_chances_for_good():
    model = Path(__file__).with_name("model-version-1.json")
    chances = longpole.score(model, [0.5, 1.0, 2.0, 5.0], unit="ms").groups[0].chances
    assert chances == pytest.approx([1.0, 0.53416667, 0.029530842, 0.0017340569], rel=1e-6)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:200], "not a whole saved model"),
        (lambda text: "seconds\n1\n", "not a whole saved model"),
        (lambda text: json.dumps(json.loads(text) | {"version": 2}), "Upgrade"),
        (lambda text: text.replace('"tail_weight"', '"weight"'), "damaged"),
    ],
)
def test_a_bad_model_file_is_explained(quiet, tmp_path, spoil, message):
    path = quiet.save(tmp_path / "model.json")
    path.write_text(spoil(path.read_text()))
    with pytest.raises(longpole.InputError, match=message):
        longpole.score(path, [1.0], unit="ms")


def test_the_commands_save_and_score(cli, cli_json, tmp_path):
    np.savetxt(tmp_path / "quiet.csv", draw(TRUTH, 3000, 1))
    cli("fit", "quiet.csv", "--model", "splice", "--save", "model.json")
    assert cli_json("score", "model.json", "-", stdin="1.1\n")["groups"][0]["verdict"] == "ordinary"
    assert "unlikely" in cli("score", "model.json", "-", stdin="30\n").stdout


def test_requests_that_fail_are_never_ordinary(cli, cli_json, tmp_path):
    def write(name, errors):
        rows = [f"{op},{value},{errors(op, i)}" for op in ("read", "write") for i, value in enumerate(values)]
        (tmp_path / name).write_text("\n".join(["op,ms,error", "read,,", *rows]))

    values = draw(TRUTH, 400, 1)
    write("quiet.csv", lambda op, i: "")
    write("today.csv", lambda op, i: "EIO" if op == "write" else "timeout" * (i == 7))
    cli("fit", "quiet.csv", "--replicates", 0, "--save", "model.json")
    quiet, today = (cli_json("score", "model.json", name) for name in ("quiet.csv", "today.csv"))
    assert [(one["n"], one["failed"], one["verdict"]) for one in quiet["groups"]] == [
        (400, 0, "ordinary")
    ] * 2
    assert [(one["failed"], one["verdict"]) for one in today["groups"]] == [
        (1, "unlikely"),
        (400, "unlikely"),
    ]
    assert "400 failed" in cli("score", "model.json", "today.csv", "--report", "page.html").stdout
