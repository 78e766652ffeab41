"""Targets are judged against their peers in the same runs."""

import gzip
import json
import sys
from datetime import datetime, timedelta, timezone

import longpole
import numpy as np
import pandas as pd
import pytest
from longpole._base.runs import COST_QUESTION, SAMPLES, Entry, Metric, Run, Subject
from longpole._base.sample_file import SIGNATURE, VERSION
from longpole._features.blame.scores import target_scores
from longpole._features.monitor.alerts.channels import Command
from longpole._features.monitor.alerts.message import message_of
from longpole._features.monitor.alerts.send import send_alerts
from longpole._features.watch.export import prometheus
from longpole._inputs import read_samples
from longpole._store import Store


class Probes:
    """Hourly probes of eight heavy-tailed OSTs, two on each server, under a load that varies."""

    def __init__(self, folder):
        self.folder, self.store, self.rng, self.ids = folder, folder / "store", np.random.default_rng(0), []
        self.start = datetime.now(timezone.utc) - timedelta(hours=20)

    def samples(self, slow=None, load=1.0, osts=range(8)):
        target = np.tile(osts, 60)
        factors = np.array([(slow or {}).get(index, 1) for index in range(8)])
        seconds = 0.01 * load * factors[target] * (1 + 0.2 * self.rng.pareto(2.5, len(target)))
        rows = np.arange(len(target))
        table = {"round": rows, "host": "n1", "target": target, "op": "write", "bytes": 4096}
        table |= {"concurrency": 1, "start": rows, "seconds": seconds}
        header = [f'# ost_{index}: "lustre-OST{index:04x} on oss{index // 2}"' for index in osts]
        header += ['# ost_5_notes: "marked degraded; 91% full"']
        text = "\n".join([f"{SIGNATURE} {VERSION}", *header, pd.DataFrame(table).to_csv(index=False)])
        path = self.folder / f"{self.rng.integers(10**9)}.csv.gz"
        path.write_bytes(gzip.compress(text.encode()))
        return path

    def add(self, runs, slow=None, load=1.0, question=None, **more):
        for _ in range(runs):
            path = self.samples(slow, load * self.rng.uniform(0.98, 1.02), **more)
            samples = read_samples(path, labels=["target"])
            run = Run(
                "probe",
                "ok",
                (Metric("write_mean", float(samples.values.mean()), "s", "smaller"),),
                Subject("probe", "alpha", "/lustre"),
                self.start + timedelta(hours=len(self.ids)),
                targets=target_scores(samples),
            )
            files = {SAMPLES: path} | ({COST_QUESTION: json.dumps(question).encode()} if question else {})
            self.ids.append(Store(self.store).add(Entry(run, files)).id)

    def watch(self):
        return longpole.watch(store=self.store)

    def alerts(self):
        sent = send_alerts(
            Store(self.store), self.watch().events, [Command(command="cat >/dev/null")], self.folder
        )
        return [delivery.subject for delivery in sent]


@pytest.fixture
def probes(tmp_path):
    return Probes(tmp_path)


def test_a_slow_target_is_named_by_its_second_run_with_its_cost(probes):
    probes.add(2)
    probes.add(1, {5: 2.3})
    first = probes.watch()
    assert not first.regressions and "may_be_worse" in {one.code for one in first.gate.unknowns}

    probes.add(1, {5: 2.3}, question={"slowest_of": 16})
    result = probes.watch()
    [event] = result.events
    [suspect] = event.suspects
    assert (result.gate.outcome, event.kind, event.run) == ("failed", "target", probes.ids[2])
    assert (suspect.name, suspect.by, suspect.label, suspect.server) == (
        "5",
        "target",
        "lustre-OST0005",
        "oss2",
    )
    assert suspect.slowdown == pytest.approx(2.3, rel=0.05)
    assert event.summary.startswith("lustre-OST0005 on oss2 has been 2.3 times slower than its peers since")

    times = 1 + 0.2 * np.random.default_rng(1).pareto(2.5, (20_000, 16))
    truth = np.median((times * np.repeat([2.3, 1], [2, 14])).max(axis=1)) / np.median(times.max(axis=1))
    assert (event.cost.slowest_of, event.cost.ratio) == (16, pytest.approx(truth, rel=0.1))
    assert "marked degraded; 91% full" in message_of(event, probes.store).text
    gauges = [line for line in prometheus(result).splitlines() if 'target="5"' in line]
    assert len(gauges) == 4 and sum('server="oss2"' in line for line in gauges) == 2
    assert json.loads(json.dumps(result.to_dict()))["events"][0]["suspects"][0]["name"] == "5"


def test_a_load_that_slows_all_alike_accuses_no_one(probes):
    probes.add(10)
    probes.add(8, load=3)
    [event] = probes.watch().events
    assert (event.kind, event.state, event.suspects) == ("step", "open", ())


def test_one_bad_run_is_no_event(probes):
    probes.add(1, {3: 10})
    probes.add(2)
    assert not probes.watch().events


def test_the_fall_of_the_whole_series_is_no_second_alert_but_another_server_is(probes):
    probes.add(10)
    probes.add(2, {1: 4})
    assert len(probes.alerts()) == 1
    probes.add(6, {1: 4})
    [event] = probes.watch().events
    assert [member.name for member in event.members] == ["target 1", "write_mean"] and not probes.alerts()
    probes.add(2, {1: 4, 6: 2})
    [subject] = probes.alerts()
    assert "OST0006 on oss3" in subject


def test_the_event_closes_when_the_target_recovers(probes):
    probes.add(3, {5: 2})
    probes.add(1)
    assert probes.watch().regressions == 1
    probes.add(1)
    [event] = probes.watch().events
    assert (event.state, event.cost, event.suspects[0].name) == ("recovered", None, "5")


def test_the_event_closes_when_the_target_is_taken_out_of_use(probes):
    probes.add(3, {7: 2})
    probes.add(4, osts=range(7))
    [event] = probes.watch().events
    assert event.state == "recovered" and "no longer probed" in event.summary


def test_a_whole_server_is_named_once(probes):
    probes.add(2, {2: 2, 3: 2, 6: 2})
    [event] = probes.watch().events
    assert event.servers == ("oss1",) == longpole.blame(longpole.runs(store=probes.store)).servers
    assert event.summary.startswith("server oss1 (") and "lustre-OST0006 on oss3" in event.summary


def test_an_accepted_target_opens_again_when_it_gets_much_worse(probes):
    probes.add(2, {0: 1.5})
    longpole.accept(probes.ids[0], store=probes.store)
    probes.add(1, {0: 1.5})
    assert [event.state for event in probes.watch().events] == ["accepted"]
    probes.add(3, {0: 5})
    assert probes.watch().regressions == 1


def test_the_cost_to_a_trace_is_that_of_its_requests(probes):
    script = f"import os\nf = os.open('{probes.folder}/file', os.O_WRONLY | os.O_CREAT | os.O_SYNC)\n"
    script += "for _ in range(400): os.write(f, bytes(4096))"
    longpole.trace([sys.executable, "-IS", "-c", script], out=probes.folder / "job.trace")
    probes.add(2, {0: 5}, load=10, question={"trace": str(probes.folder / "job.trace")})
    [event] = probes.watch().events
    # One request in eight takes five times as long.
    assert event.cost.ratio == pytest.approx(1.5, rel=0.15) and "the job of job.trace takes" in event.summary


def test_a_trace_that_cannot_be_read_leaves_the_cost_to_the_slowest(probes):
    probes.add(2, {0: 2}, question={"trace": str(probes.folder / "gone.trace")})
    cost = probes.watch().events[0].cost
    assert (cost.slowest_of, cost.warnings[0].code) == (8, "no_forecast")


def test_a_long_subject_is_cut_between_words(probes):
    probes.add(2, {1: 2, 2: 3, 5: 2})
    [event] = probes.watch().events
    *words, dots = message_of(event, probes.store).subject.split()
    assert dots == "..." and words[1:] == event.summary.split()[: len(words) - 1]


def test_the_pages_show_targets_by_time(probes, cli):
    probes.add(2, {5: 2})
    cli("watch", "--store", probes.store, "--report", probes.folder / "watch.html")
    assert "Targets by time" in (probes.folder / "watch.html").read_text()
    cli("report", "--store", probes.store, "--out", probes.folder / "site")
    pages = [page.read_text() for page in (probes.folder / "site").rglob("*.html")]
    assert any("lustre-OST0005 on oss2 has been" in page and '"heatmap"' in page for page in pages)
    for page in ((probes.folder / "watch.html").read_text(), "".join(pages)):
        assert "Target 5 is lustre-OST0005 on oss2." in page


def test_unchanged_targets_are_the_control_of_a_comparison(probes):
    probes.add(5)
    probes.add(5, {2: 0.8}, load=2)
    split = {"store": probes.store, "split_at": probes.start + timedelta(hours=4.5)}
    files = probes.samples(), probes.samples({2: 0.8}, load=2)
    assert longpole.compare(**split).metrics[0].verdict == "worse"
    for sides, options in (((), split), (files, {})):
        [changed] = longpole.compare(*sides, changed_targets=["2"], **options).metrics
        assert (changed.verdict, changed.change_percent) == ("better", pytest.approx(-20, abs=4))
        [other] = longpole.compare(*sides, changed_targets=["3"], **options).metrics
        assert abs(other.change_percent) < 4
    with pytest.raises(longpole.InputError, match='no target "9"'):
        longpole.compare(**split, changed_targets=["9"])
