"""The real server, on a port of its own."""

import csv
import http.client
import io
import json
import math
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from itertools import takewhile

import longpole
import pytest
from longpole._base.runs import Entry
from longpole._dashboard import addresses
from longpole._dashboard.views import kernel
from longpole._features.monitor.schedule import Appointment, ResourceSchedule, publish
from longpole._store import Store


def ask(port, path, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    connection.request(method, path, headers=headers)
    with connection.getresponse() as response:
        response.text = response.read().decode(errors="replace")
    connection.close()
    return response


@pytest.fixture
def server(stored):
    with longpole.serve(store=stored.path, port=0) as dashboard:
        yield dashboard


@pytest.fixture
def get(server):
    return lambda path, **options: ask(
        server.port, f"/{path}", Authorization=f"token {server.token}", **options
    )


def table(response):
    return list(csv.DictReader(io.StringIO(response.text)))


def test_nothing_of_the_store_is_given_without_the_token(server, stored):
    for path in (
        "/",
        "/index.csv",
        f"/run/{stored.patched.id}.html",
        "/?token=",
        "/?token=%C3%A9",
        "/nowhere",
    ):
        response = ask(server.port, path)
        assert (response.status, response.getheader("Set-Cookie")) == (403, None)
        assert "scratch" not in response.text
    cookie = ask(server.port, f"/?token={server.token}").getheader("Set-Cookie")
    assert "HttpOnly" in cookie
    assert ask(server.port, "/", Cookie=cookie.partition(";")[0]).status == 200


def test_it_answers_only_as_localhost_and_only_reads(get):
    assert [get("", Host=host).status for host in ("localhost:9000", "localhost.example.org")] == [200, 403]
    assert {get("", method=method).status for method in ("POST", "PUT", "DELETE")} == {405}


def test_an_address_with_no_page_is_refused(get, stored, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    run = f"run/{stored.patched.id}"
    wrong = [
        "../private.txt",
        "assets/../../private.txt",
        f"{run}/..%2F..%2Fprivate.txt",
        "longpole-store.json",
    ]
    wrong += [
        f"run/{'0' * 16}.html",
        "kernel/x/index.html",
        "events/0.html",
        "events/2.html",
        "compare/all/x.html",
    ]
    assert {get(path).status for path in wrong} == {404}
    assert "is not a date" in get("compare/chosen?at=soon").text
    assert get("compare/all/20260310T000000Z.html?runs=1").status == 400
    assert "No metric has values" in get("compare/all/19990101T000000Z.html").text
    kept = get(addresses.run_file(stored.patched.id, "../x.html"))
    assert (kept.text, kept.headers.get_content_type()) == ("<script>", "text/plain")


def test_the_downloads_hold_the_right_values(get, stored):
    series = table(get(f"kernel/{stored.ior}/series/wall_time/1.csv"))
    assert float(series[20]["wall_time (s)"]) == stored.patched.metrics[0].value
    assert [series[day]["state"] for day in (5, 19, 20)] == ["failed", "in_control", "under_performing"]
    (ours,) = table(get(f"compare/{stored.ior}/20260321T120000Z.csv"))
    commands = longpole.compare(store=stored.path, split_at=stored.patched.time, metrics="wall_time")
    assert float(ours["welch_t"]) == commands.metrics[0].welch.t
    assert {row["kernel"] for row in table(get("failures/1.csv"))} == {
        "ior on ada:/scratch",
        f"'{stored.text}",
    }
    for day, model in enumerate(table(get(f"kernel/{stored.probe}/tails.csv"))):
        truth = 0.010 * (day + 1) + 0.001 * math.log(512 / math.log(2))
        assert float(model["slowest"]) == pytest.approx(truth, rel=0.1)
    assert day == 1


def test_a_long_series_is_shown_in_pages_that_lose_no_run(get, stored, monkeypatch):
    monkeypatch.setattr(kernel, "RUNS_A_CHART", 12)
    pages = [f"kernel/{stored.ior}/series/wall_time/{page}" for page in (3, 2, 1)]
    ids = [run.id for run in stored.runs[:30]]
    assert [row["run"] for row in table(get(f"{pages[-1]}.csv"))] == ids
    for page, shown in zip(pages, (ids[:6], ids[6:18], ids[18:]), strict=True):
        assert [id for id in ids if id in get(f"{page}.html").text] == shown


def test_new_runs_and_a_stopped_schedule_show_at_once(get, stored):
    assert "62 runs" in get("").text
    store, long_ago = Store(stored.path), datetime.now(timezone.utc) - timedelta(days=3)
    store.add(Entry(replace(stored.patched, time=None)))
    due = Appointment(subject=stored.patched.subject, period=21600, last=None, next=long_ago)
    limits = {"node_hours": 1, "max_node_hours_per_week": None, "max_queued": 4, "warnings": ()}
    publish(
        store,
        ResourceSchedule(
            name="ada", scheduler="local", ticked=long_ago, host="a", appointments=(due,), **limits
        ),
    )
    assert "63 runs" in get("").text
    assert "1 kernel is overdue on ada" in get("").text
    assert "6 h" in get("schedule.html").text


def test_the_command_needs_no_set_up_and_stops_cleanly():
    argv = [sys.executable, "-m", "longpole", "serve", "--json", "--port", "0"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        try:
            answer = json.loads("".join(takewhile(lambda line: line != "}\n", process.stdout)) + "}")
            assert "no runs yet" in ask(answer["port"], f"/?token={answer['token']}").text
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0


def test_a_taken_port_and_a_mistyped_store_are_named(stored):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(longpole.LongpoleError, match="in use"),
    ):
        longpole.serve(store=stored.path, port=taken.getsockname()[1])
    with pytest.raises(longpole.InputError, match="no store at"):
        longpole.serve(store=stored.path / "typo")
