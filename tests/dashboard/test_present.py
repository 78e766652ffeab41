"""The pages tell what is wrong now, and each link and download holds what it names."""

import csv
import html
import io
import re
import shlex
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

import longpole
import pytest
from dashboard.troubles import SPIKES, entries
from longpole._store import Store


@pytest.fixture
def get(troubled):
    def fetch(path):
        with build_opener(ProxyHandler({})).open(troubled.at(path)) as response:
            return html.unescape(response.read().decode())

    return fetch


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def words(page):
    return " ".join(re.sub(r"<[^>]*>", " ", page).split())


def card(page, about):
    return next(one for one in re.findall(r"<article.*?</article>", page, re.DOTALL) if about in words(one))


def target(path, part, text):
    return urljoin(path, re.search(f'href="([^"#]*)[^"]*">{text}', part)[1])


def test_the_overview_leads_with_the_worst(get):
    page = get("index.html")
    cards = [words(one) for one in re.findall(r"<article.*?</article>", page, re.DOTALL)]
    expected = [
        r"74 runs of failing .* No space",
        r"suspect wrong .* 633,000,000 verification errors",
        r"-95\.\d% .* sudden .* read was \d+ MiB/s, and is usually 3\.9\d GiB/s",
        *(r"-7[45]\.\d% open read of big", "tail of read of spiky", "read of old"),
        r"(-9|-10)\.\d% now open read of mended .* it is now \d+ MiB/s",
        "stopped silent",
    ]
    assert [bool(re.search(*pair)) for pair in zip(expected, cards, strict=False)] == [True] * 8, cards
    assert "verdict good" not in page
    assert re.findall(r'<tr data-kernel="(\w+)', page)[:3] == ["failing", "wrong", "sudden"]
    assert re.search(r"sudden on sudd read \d+ MiB/s", words(page))
    assert [row["state"] for row in rows(get("index.csv")) if "wrong" in row["kernel"]][17] == "suspect"
    assert "633,000,000" in get(target("failures/1.html", get("failures/1.html"), "1 suspect run"))


def test_the_verdict_is_green_only_while_runs_arrive_and_can_be_judged(tmp_path):
    for name, runs, ago, look in (("well", 20, 0, "good"), ("few", 3, 0, "plain"), ("silent", 20, 9, "bad")):
        Store(tmp_path / name).record(entries("ior", ago=ago, read=[100] * runs))
        index = longpole.report(tmp_path / f"{name} site", store=tmp_path / name, max_runs=0).index
        assert re.findall(r'class="verdict (\w+)', index.read_text()) == [look]


def test_an_events_links_show_that_event(get, troubled):
    overview, choice = get("index.html"), get("compare/index.html")
    beside = next(row for row in choice.split("<tr>") if "read of big" in row)
    assert re.search(r"Worse: -7[45].*, in read", get(target("compare/index.html", beside, r"\d")))
    mended = words(get(target("", card(overview, "read of mended"), "Before and after")))
    assert re.search(r"Worse: -(49|50)\..* Before: 40 runs from .* After: 20 runs from", mended)
    old = get(target("", card(overview, "read of old"), "Chart"))
    assert all(run.id in old for run in troubled.runs["old"][45:55])
    tail = words(get(target("", card(overview, "read of spiky"), "Before and after")))
    before, after = map(int, re.search(r"before \d+ \d+ (\d+)% .* after \d+ \d+ (\d+)%", tail).groups())
    assert "evidence" not in tail and after > 2 * before
    assert troubled.runs["failing"][16].id in get(target("", card(overview, "of failing"), "Runs"))


def test_a_kernels_page_tells_its_own_loss_and_how_to_accept_it(get, troubled):
    own = words(card(get(f"kernel/{troubled.keys['small']}/index.html"), "open"))
    assert re.match(r"-(19|20)\.\d% open read of small", own)
    command = ["longpole", "watch", "--store", str(troubled.path), "--accept", troubled.runs["big"][70].id]
    assert shlex.join(command) in own


def test_thinning_keeps_the_worst(get, troubled, tmp_path):
    path, runs = f"kernel/{troubled.keys['probe']}/tails", troubled.runs["probe"]
    assert all(runs[index].id in get(f"{path}.html") for index in SPIKES)
    table = rows(get(f"{path}.csv"))
    assert [row["run"] for row in table] == [run.id for run in runs]
    assert all(float(table[index]["p99"]) > 0.2 for index in SPIKES)

    longpole.report(tmp_path, store=troubled.path, max_runs=120)
    wanted = [*troubled.runs["old"][48:53], *troubled.runs["failing"][16:], troubled.runs["wrong"][17]]
    assert all((tmp_path / "run" / f"{run.id}.html").exists() for run in wanted)


def test_downloads_are_whole(get, troubled):
    assert len(rows(get("failures/1.csv"))) == 74
    assert len(rows(get(f"kernel/{troubled.keys['old']}/runs/1.csv"))) == 1150
    runs = troubled.runs["big"]
    path = f"compare/{troubled.keys['big']}/{runs[70].time:%Y%m%dT%H%M%SZ}"
    sides = [(row["side"], row["run"]) for row in rows(get(f"{path}/runs.csv")) if row["metric"] == "read"]
    assert sides == [("before" if index < 70 else "after", runs[index].id) for index in range(40, 90)]
    first, last = (f"{runs[index].time.astimezone():%Y-%m-%d %H:%M}" for index in (40, 69))
    assert rows(get(f"{path}.csv"))[0]["before"] == f"30 runs from {first} to {last}"


def test_the_calendar_goes_back_to_every_run(get, troubled):
    earlier = target("", get("index.html"), "Earlier")
    assert troubled.runs["silent"][-1].id in get(earlier)
    assert target(earlier, get(earlier), "Later") == "index.html"
