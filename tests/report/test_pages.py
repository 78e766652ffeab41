"""The pages, opened in a real browser."""

import re
from types import SimpleNamespace

import longpole
import numpy as np
import pandas as pd
import pytest
from browsers import PHONE, Chromium, only_chromium
from longpole._render.blocks import Figure
from longpole._render.drawing import BLUE, ORANGE, dots
from longpole._render.page import Page
from replay.drafts import Draft

from benchmarks.truths import SPLICES, draw

HOSTILE = '</script><img src=x onerror="document.title=1"><a href="https://example.org">a</a>'


@pytest.fixture
def open_page(chromium):
    """Opens a page with every section unfolded, and checks that all of it drew, and fits a phone."""

    def opened(path):
        chromium.problems.clear()
        chromium.resize(PHONE)
        chromium.open(path.as_uri())
        chromium.unfold()
        assert (chromium.problems, chromium.off_screen()) == ([], [])
        return chromium.page

    return opened


@pytest.fixture(scope="module")
def heavy(tmp_path_factory):
    """A fit's page. One request in 1,000 of this Pareto distribution takes 500^(2/3) = 63 medians."""
    times = pd.DataFrame({"ms": (1 - (np.random.default_rng(0).permutation(4000) + 0.5) / 4000) ** (-2 / 3)})
    return longpole.write_report(
        longpole.fit(times, replicates=0), tmp_path_factory.mktemp("fit") / "fit.html"
    )


def titles(page):
    return set(page.locator("figure h3").all_text_contents())


def test_a_check_has_its_answer_its_four_figures_and_its_settings(open_page, tmp_path):
    result = longpole.check(
        tmp_path, size="4k", concurrency=2, max_bytes="4MiB", report=tmp_path / "check.html"
    )
    page = open_page(result.report)
    assert {"Over time", "Histogram and fitted density", "Tail", "Slowest of N"} <= titles(page)
    assert "slowest of 512" in page.locator("h2").first.text_content()
    assert result.settings["kernel"] in page.locator("dl").text_content()


def test_a_fit_has_every_figure_of_the_papers_and_keeps_users_text_as_text(open_page, tmp_path):
    table = pd.DataFrame({"pool": [HOSTILE, "flash"] * 1000, "ms": draw(SPLICES["exponential"], 2000, 1)})
    page = open_page(
        longpole.write_report(longpole.fit(table, group_by="pool", replicates=20), tmp_path / "fit.html")
    )
    assert titles(page) == {
        *("Over time", "Histogram and fitted density", "Tail", "Probability plot", "Return levels"),
        *("Distribution against every model", "Head against its candidates", "Tail against its candidates"),
        *("Skewness against kurtosis", "Head and tail shares"),
    }
    assert page.locator("main img, main .cartesianlayer a").count() == 0
    assert HOSTILE in page.locator("table").first.text_content()


def test_the_other_results_have_their_figures(open_page, tmp_path):
    rows = np.arange(1600)
    table = pd.DataFrame({"target": np.where(rows % 2, HOSTILE, "b"), "host": rows // 2 % 2, "bytes": 2**20})
    table["ms"] = draw(SPLICES["exponential"], len(rows), 1) * (1 + rows % 2)
    results = {
        "Slowest of N": longpole.predict(table, 64, replicates=20),
        "Over time": longpole.score(longpole.fit(table, replicates=0), table),
        "Each target by host": longpole.blame(table),
        "Time against stripe count": longpole.advise(table, "8MiB"),
    }
    for title, result in results.items():
        page = open_page(longpole.write_report(result, tmp_path / "page.html"))
        assert title in titles(page)
        assert page.locator("main img, main .cartesianlayer a").count() == 0


def test_a_page_does_not_grow_with_the_samples(tmp_path):
    fits = (longpole.fit(draw(SPLICES["Pareto 2.5"], n, 1), replicates=0) for n in (3000, 300_000))
    few, many = (longpole.write_report(fit, tmp_path / "fit.html").stat().st_size for fit in fits)
    assert many - few < 100_000


def test_a_watch_draws_its_control_chart_and_keeps_names_as_text(open_page, tmp_path):
    values = np.random.default_rng(0).normal(100, 1, 60) - 20 * (np.arange(60) >= 40)
    days = pd.date_range("2026-01-01", periods=60)
    pd.DataFrame({"time": days, "kernel": HOSTILE, "value": values}).to_csv(
        tmp_path / "runs.csv", index=False
    )
    result = longpole.watch(tmp_path / "runs.csv", better="larger")
    page = open_page(longpole.write_report(result, tmp_path / "watch.html"))
    assert page.locator(".scatterlayer .point").count() == 60
    assert page.locator(".annotation-text").text_content().startswith("step -")
    assert page.locator("img").count() == 0


def test_write_report_takes_a_check_and_spares_its_samples(tmp_path):
    result = longpole.check(tmp_path, size="4k", concurrency=2, max_bytes="4MiB", out=tmp_path / "lat.csv")
    pages = longpole.write_report(result, tmp_path / "again.html"), result.report
    again, own = (re.findall(r"<h[123]>.*", page.read_text().partition("<footer>")[0]) for page in pages)
    assert again == own and "slowest of 512" in own[1]
    with pytest.raises(longpole.InputError, match="is an input"):
        longpole.write_report(result, result.samples, force=True)
    with pytest.raises(TypeError, match="no report of a Probe"):
        longpole.write_report(result.probe, tmp_path / "probe.html")


def test_a_fit_answers_first_and_keeps_its_numbers_when_zoomed_or_printed(browser, heavy):
    browser.open(heavy.as_uri())
    tail, _, best = browser.texts("main p")[:3]
    medians = re.fullmatch(
        r"Heavy tail: 1 in 1,000 takes over .* ms .*, which is (.*) times the median.", tail
    )
    assert float(medians[1]) == pytest.approx(63, rel=0.1)
    assert best.startswith(f"Best model: {browser.texts('th')[0]}.")

    browser.focus("figure:nth-of-type(3) .plot")
    browser.press(*"++++++")
    browser.wait("location.hash")
    assert browser.ask("document.activeElement.querySelectorAll('g.xtick').length") >= 2
    assert "Probability plot" in "".join(browser.printed())
    browser.unfold()
    browser.wait("[...document.querySelectorAll('.plot')].every(p => p._fullLayout.width == p.clientWidth)")


@only_chromium
def test_a_saved_figure_has_a_title_and_a_name(browser, heavy):
    browser.open(heavy.as_uri())
    with browser.page.expect_download() as download:
        browser.page.locator("figure").nth(2).get_by_label("Save as SVG").dispatch_event("click")
    assert re.fullmatch(r"response-times-in-.*-tail\.svg", download.value.suggested_filename)
    assert re.search(r">Tail<.*>Response times in ", download.value.path().read_text())


def test_a_swipe_over_a_figure_scrolls_the_page(chromium, heavy):
    phone = Chromium(chromium.browser, has_touch=True, viewport={"width": PHONE, "height": 800})
    phone.open(heavy.as_uri())
    box, touches = (
        phone.page.locator(".plot").first.bounding_box(),
        phone.page.context.new_cdp_session(phone.page),
    )
    for step, kind in enumerate(["touchStart", *["touchMove"] * 6, "touchEnd"]):
        points = [{"x": 200, "y": box["y"] + 200 - 20 * step}] * (kind != "touchEnd")
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    phone.wait("scrollY > 50 || location.hash")
    assert phone.ask("location.hash") == ""
    phone.page.close()


def test_an_entry_of_the_legend_hides_its_whole_curve(open_page, tmp_path):
    result = longpole.predict(draw(SPLICES["exponential"], 500, 1), 512, unit="ms", replicates=40)
    page = open_page(longpole.write_report(result, tmp_path / "predict.html"))
    plot = page.locator(".plot").first
    plot.locator(".legendtoggle").first.click()
    page.wait_for_function("() => plots[0].data.some(trace => trace.visible == 'legendonly')")
    shown = page.evaluate("JSON.stringify(plots[0].data.filter(trace => trace.visible != 'legendonly'))")
    assert ORANGE in shown and BLUE not in shown and "rgba(0,114,178" not in shown


def test_blames_map_is_by_time_and_names_the_slow_target_among_many(open_page, tmp_path):
    """Each target is busy for 2.4 s. In the second half, one is ten times slower."""
    rng, parts = np.random.default_rng(0), []
    for target in range(248):
        usual = np.full(120, 0.02) if target != 200 else np.repeat([0.02, 0.2], [60, 6])
        seconds = usual * rng.uniform(0.95, 1.05, len(usual))
        parts.append(
            pd.DataFrame({"target": f"ost{target}", "start": seconds.cumsum() - seconds, "seconds": seconds})
        )
    page = open_page(longpole.write_report(longpole.blame(pd.concat(parts)), tmp_path / "blame.html"))
    trace = page.evaluate("plots[0].data[0]")
    assert sum(ratio > 4 for ratio in trace["customdata"][trace["y"].index("ost200")]) in (11, 12, 13)
    assert set(page.locator("g.ytick").all_text_contents()) == set(trace["y"])
    assert "40 worst of 248 targets" in page.inner_text("figcaption")


def test_a_trace_leads_with_the_file_that_took_the_time_and_its_tables_sort(browser, tmp_path):
    draft = Draft(tmp_path / "app.trace")
    (rank,) = draft.ranks(1)
    for number in range(220):
        with rank.open(f"/data/{'deep/' * 20}part{number}") as file:
            file.write(1000 * (number + 1), 0, until=rank.now + 0.1)
    with rank.open("/logs/journal") as file:
        file.write(1, 0, until=rank.now + 79.5)
    browser.resize(PHONE)
    browser.open(longpole.write_report(longpole.show(draft.save()), tmp_path / "show.html").as_uri())
    assert "78% of the files' I/O time went to /logs/journal." in browser.texts("main p")[1]
    assert "/logs (1 file)" in browser.texts("td") and browser.off_screen() == []
    files = ".table:last-child"
    assert browser.texts(f"{files} td")[0] == "/logs/journal"
    browser.click(f"{files} th:nth-child(3) button")
    sizes = browser.texts(f"{files} td:nth-child(3)")
    assert "KiB" in sizes[0] and sizes[-2] == "1 B"
    assert browser.texts(f"{files} td:first-child")[-1] == "and 21 more"


def test_a_replays_page_has_its_figure_and_no_sparkline(open_page, tmp_path):
    draft = Draft(tmp_path / "app.trace")
    with draft.ranks(1)[0].open("/data/out") as file:
        file.write(4096, 0)
    page = open_page(longpole.write_report(longpole.replay(draft.save(), tmp_path), tmp_path / "replay.html"))
    assert titles(page) == {"Bandwidth over time"} and not re.search("[▁-█]", page.inner_text("main"))


@only_chromium
def test_a_figure_that_is_taller_than_a_sheet_is_printed_on_one(browser, tmp_path):
    tall = Figure(
        "Tall", "", [dots("", [1, 2], [1, 2], BLUE)], {"xaxis": {}, "yaxis": {}, "height": 3000}, wide=True
    )
    result = SimpleNamespace(warnings=(), sources=())
    browser.open(Page("Page", [tall]).write(result, tmp_path / "tall.html", False).as_uri())
    browser.printed()
    browser.wait("document.querySelector('.plot svg').clientHeight == 3000")
