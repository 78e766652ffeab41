"""The dashboard as a user meets it, in a real browser."""

import longpole
import pytest
from browsers import PHONE, Chromium
from dashboard.troubles import LONG


@pytest.fixture
def page(chromium):
    own = Chromium(chromium.browser)
    yield own.page
    own.page.close()
    assert own.problems == []


def follow(page, selector):
    with page.expect_navigation():
        page.locator(selector).first.click()
    assert page.locator("main img, main .cartesianlayer a, a[href*='example']").count() == 0


def open_first_slow_run(page):
    point = (
        page.locator(".scatterlayer .trace").filter(has=page.locator(".point")).nth(1).locator(".point").first
    )
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.wait_for_selector(".plot.pointing")
    with page.expect_navigation():
        page.mouse.click(x, y)


def test_a_regression_leads_to_its_run_and_to_before_and_after(page, stored):
    with longpole.serve(store=stored.path, port=0) as dashboard:
        page.goto(dashboard.url)
        assert "token" not in page.url
        assert page.locator(".verdict").text_content() == "1 regression is open. 2 kernels have stopped."
        assert "5.14 → 6.1" in page.locator(".event.open").text_content()
        follow(page, "text=Chart")
        open_first_slow_run(page)
        assert stored.patched.id in page.url
        for part in ("n20", "5.14 → 6.1", "under-performing", f"day 20\n{stored.text}"):
            assert part in page.locator("main").text_content()

        follow(page, ".top >> text=Before and after")
        page.select_option("select", stored.hostile)
        page.fill("[name=at]", "2026-03-15T00:00")
        page.fill("[name=runs]", "4")
        follow(page, "form button")
        assert page.locator(".comparison table").first.locator("td").all_text_contents()[:5:2] == [
            stored.text,
            "4",
            "4",
        ]
        assert page.locator(".plot .point").count() == 8
        with page.expect_download() as download:
            page.click("text=Download CSV")
        assert download.value.path().read_text().count(",4,") == 2
        assert download.value.suggested_filename.endswith("-before-and-after-2026-03-15-00-00.csv")


def test_the_static_site_works_offline(page, stored, tmp_path):
    page.context.set_offline(True)
    page.goto(longpole.report(tmp_path / "site", store=stored.path, max_runs=0).index.as_uri())
    assert page.locator(".map tr").nth(1).locator(".under_performing").count() == 10
    follow(page, ".troubled")
    open_first_slow_run(page)
    assert stored.patched.id in page.url

    page.goto((tmp_path / "site" / "kernel" / stored.probe / "index.html").as_uri())
    follow(page, "text=Tail models")
    assert page.locator(".plot .cartesianlayer").count() == 3


def test_a_run_is_chosen_by_keyboard_and_the_zoom_survives_back(browser, troubled):
    shown, runs = "document.querySelector('.plot').layout.xaxis.range", troubled.runs["mended"]
    browser.open(troubled.at(f"kernel/{troubled.keys['mended']}/index.html"))
    whole = browser.ask(shown)
    browser.focus(".plot")
    browser.press("ArrowLeft", "ArrowLeft", "ArrowLeft", "+", "+")
    browser.wait("location.hash")
    zoomed = browser.ask(shown)
    assert whole[0] < zoomed[0] < f"{runs[-3].time.astimezone():%Y-%m-%d %H:%M}" < zoomed[1]
    with browser.turning():
        browser.press("Enter")
    assert runs[-3].id in browser.ask("location.href")
    browser.back()
    browser.wait(f"document.querySelector('.plot')?.layout && String({shown}) == {','.join(zoomed)!r}")
    browser.focus(".plot")
    browser.press("0")
    browser.wait("!location.hash")


def test_the_overview_has_ages_a_filter_and_a_map_with_one_tab_stop(browser, troubled):
    browser.open(troubled.at("index.html"))
    assert "(100 days ago)" in "".join(browser.texts("tr[data-kernel^=silent] time"))
    browser.focus(".filter input")
    browser.press(*"ada")
    assert browser.texts(".map tr:not([hidden]) .kernel") == ["big on ada", "small on ada"]
    with browser.turning():
        browser.press("Enter")
    assert browser.texts(".map .kernel") == ["big on ada", "small on ada"]
    assert browser.ask("document.querySelectorAll('.map a[href]:not([tabindex=\"-1\"])').length") == 1
    browser.focus(".filter a")
    with browser.turning():
        browser.press("Tab", "End", "ArrowLeft", "ArrowDown", "Enter")
    assert troubled.runs["small"][-2].id in browser.ask("location.href")


def test_forms_take_the_token_and_their_own_mistakes(page, troubled):
    page.goto(troubled.at("compare/index.html").partition("?")[0])
    for token, title in (("mistyped", "That is not the token"), (troubled.token, "Before and after")):
        page.fill("[name=token]", token)
        follow(page, "form button")
        assert page.inner_text("h1") == title
    page.select_option("select", troubled.keys["old"])
    page.fill("[name=runs]", "")
    follow(page, "form button")
    assert "from 2 to 999,999" in page.inner_text("[role=alert]")
    assert page.input_value("select") == troubled.keys["old"]


def test_every_kind_of_page_fits_a_phone(browser, troubled):
    keys, runs = troubled.keys, troubled.runs
    long, second = keys[LONG], f"{runs['big'][70].time:%Y%m%dT%H%M%SZ}"
    browser.resize(PHONE)
    for path in (
        *("events/1", "failures/1", "schedule", "compare/index", f"compare/all/{second}"),
        *(f"kernel/{long}/{page}" for page in ("index", "runs/1", "series/read/1")),
        *(f"kernel/{keys['big']}/series/read/step/{second}", f"kernel/{keys['probe']}/tails"),
        *(f"run/{runs[LONG][-1].id}", "index"),
    ):
        browser.open(troubled.at(f"{path}.html"))
        browser.unfold()
        assert (browser.ask("innerWidth"), browser.off_screen()) == (PHONE, []), path
    assert (
        browser.ask("document.querySelector('.map .failed:last-child').getBoundingClientRect().right") < PHONE
    )


def test_figures_and_folded_sections_print_whole(browser, troubled):
    browser.open(troubled.at(f"kernel/{troubled.keys['probe']}/tails.html"))
    assert "best model" in "".join(browser.printed())
    browser.open(
        troubled.at(
            f"compare/{troubled.keys['sudden']}/{troubled.runs['sudden'][88].time:%Y%m%dT%H%M%SZ}.html"
        )
    )
    assert len(browser.printed()) > 2
