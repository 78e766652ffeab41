"""The dashboard as a user meets it, in a real browser."""

import re
import shutil

import longpole
import pytest


@pytest.fixture
def page(needs):
    """Fails the test if any page has an error, or asks anything of another host."""
    needs("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, problems = browser.new_page(), []
        page.set_default_timeout(120_000)
        page.on("pageerror", problems.append)
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on(
            "request", lambda sent: re.match(r"file:|http://127\.0\.0\.1:", sent.url) or problems.append(sent)
        )
        yield page
        browser.close()
    assert problems == []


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
        assert page.locator(".verdict").text_content() == "1 regression is open."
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
        follow(page, "button")
        assert page.locator(".comparison table").first.locator("td").all_text_contents()[:5:2] == [
            stored.text,
            "4",
            "4",
        ]
        assert page.locator(".plot .point").count() == 8
        with page.expect_download() as download:
            page.click("text=Download CSV")
        assert download.value.path().read_text().count(",4,") == 2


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
