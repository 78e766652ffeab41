"""The pages, opened in a real browser."""

import re
import shutil

import longpole
import numpy as np
import pandas as pd
import pytest

from benchmarks.truths import SPLICES, draw

HOSTILE = '</script><img src=x onerror="document.title=1"><a href="https://example.org">a</a>'


@pytest.fixture
def open_page(needs):
    """Opens a page with every section unfolded, and checks that all of it drew with no error or request."""
    needs("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def opened(path):
            page, problems = browser.new_page(offline=True), []
            page.on("pageerror", problems.append)
            page.on("console", lambda message: message.type == "error" and problems.append(message.text))
            page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
            page.set_default_timeout(120_000)
            page.goto(path.as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(section => section.open = true)")
            page.wait_for_function(
                "() => [...document.querySelectorAll('.plot')].every(p => p.querySelector('svg'))",
            )
            assert problems == []
            return page

        yield opened
        browser.close()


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
