import os

import longpole
import pytest
from forecast.worlds import BLOCK, Samples, barrier, chain, codes, constant, pareto, writers


def test_the_command_compares_systems_and_writes_a_page(cli, draft, samples, tmp_path):
    trace = writers(draft, 2, 10, between=barrier)
    slow = Samples(tmp_path / "<b>.csv").add(constant(60), (1, 2))
    flags = ["--deadline", "1s", "--congestion", 2, "--report", "f.html"]
    text = cli("forecast", trace, "--storage", slow.name, samples.add(pareto(3), (1, 2)).name, *flags).stdout
    text = " ".join(text.split())
    assert "on <b>.csv, with congestion × 2" in text
    assert "median 1.20 s" in text
    assert "longer than 1.00 s is 100%" in text
    assert "quickest on samples.csv" in text
    page = (tmp_path / "f.html").read_text()
    assert "The chance of running longer" in page
    assert "<b>.csv" not in page


def test_the_answer_is_the_same_on_any_number_of_cores(cli_json, draft, samples, tmp_path, monkeypatch):
    trace, writes = writers(draft, 4, 10), samples.add(pareto(2), (1, 4), servers=2)
    creations = Samples(tmp_path / "more.csv").add(pareto(2), op="create", size=0)
    monkeypatch.setenv("RAYON_NUM_THREADS", "1")
    found = cli_json("forecast", trace, "--storage", f"{writes},{creations}")
    assert list(found["quantiles"]) == ["0.05", "0.5", "0.95", "0.99"]
    for level, each in found["quantiles"].items():
        assert each["low"] < each["value"]
        assert (
            each["high"] is None if level in found["systems"][0]["at_least"] else each["value"] < each["high"]
        )
    storage = {"both": [writes, creations]}
    assert longpole.forecast(trace, storage).to_dict()["quantiles"] == found["quantiles"]
    assert longpole.forecast(trace, storage, seed=1).to_dict()["quantiles"] != found["quantiles"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"congestion": 0}, "`congestion`"),
        ({"compute_scale": float("nan")}, "`compute_scale`"),
        ({"ranks": 0}, "`ranks`"),
        ({"ranks": 10**7}, "would take more than"),
        ({"runs": 1}, "`runs`"),
        ({"deadline": "soon"}, "not a time"),
        ({"storage": []}, "needs samples"),
        ({"storage": [0.1, 0.2]}, "need a name"),
        ({"storage": {"bare": [0.1, 0.2]}}, "does not say its unit"),
        ({"storage": {"bare": [-0.1, 0.2]}, "unit": "s"}, "negative"),
        ({"trace": "missing.trace"}, "missing.trace"),
    ],
)
def test_bad_input_names_its_cause(draft, samples, options, cause):
    with pytest.raises(longpole.InputError, match=cause):
        longpole.forecast(**{"trace": writers(draft, 2, 40), "storage": samples.add(constant(1))} | options)


def test_a_cycle_is_reported(draft, samples):
    first, second = draft.ranks(2)
    first.receive(second, until=1).send(second)
    second.receive(first, until=1).send(first)
    with pytest.raises(longpole.InputError, match="dependency cycle"):
        longpole.forecast(draft.save(), samples.add(constant(1)))


def planned(trace, place, **options):
    steps = longpole.probe_for(trace, place, out=place / "out.csv", dry_run=True, **options).steps
    return {(step.op, step.size, step.cache, step.concurrency) for step in steps if step.size}


def test_the_probe_goes_as_high_as_the_dependencies_allow(draft, tmp_path):
    steps = planned(chain(draft, 4, 3), tmp_path)
    assert ("write", BLOCK, "keep", 1) in steps
    assert {level for *_, level in steps} == {1}
    levels = {level for *_, level in planned(draft.folder, tmp_path, concurrency="4..8")}
    assert levels == {1, 4, 8}


def test_the_probe_uses_the_cache_as_the_program_did(draft, tmp_path):
    main = draft.main()
    with main.open("/d/input", os.O_RDONLY) as file:
        file.read(1 << 20)
    with main.open("/d/output") as file:
        file.write(1000)
        file.call({"Sync": {"data_only": False}})
    wanted = {("stream", 1 << 20, "bypass", 1), ("write", 1024, "keep", 1), ("sync", 4096, "keep", 1)}
    assert planned(draft.save(), tmp_path) == wanted


def test_the_trace_decides_what_is_probed(cli, draft):
    trace = writers(draft, 1, 1)
    assert (
        "Leave out --size"
        in cli("probe", ".", "--for", trace, "--out", "s.csv", "--size", "4k", code=2).stderr
    )


def test_a_probe_for_a_trace_finds_the_one_server(cli, draft, slowfs, tmp_path):
    trace, storage = writers(draft, 4, 10, between=barrier), slowfs(servers=1, latency_us=25_000)
    assert (
        "longpole forecast"
        in cli("probe", storage.path, "--for", trace, "--out", "s.csv", "--rounds", 16).stdout
    )
    result = longpole.forecast(trace, tmp_path / "s.csv", runs=20)
    # A busy machine can only add to the server's own time.
    assert result.quantiles["0.5"].value > 0.9 * 4 * 10 * 0.025
    assert not [code for code in codes(result) if code.startswith("unmeasured")]


@pytest.mark.parametrize(("second_size", "is_mixed"), [(BLOCK, True), (2 * BLOCK, False)])
def test_layouts_are_mixed_only_within_one_kind_of_request(draft, samples, second_size, is_mixed):
    for size, stripes in ((BLOCK, 1), (second_size, 4)):
        samples.stripes = f"{stripes},65536"
        path = samples.add(lambda _: 1, size=size)
    result = longpole.forecast(writers(draft, 1, 2), path)
    assert ("mixed_samples" in codes(result)) == is_mixed
