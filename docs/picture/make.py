"""Cuts the README's picture out of a check's page: python docs/picture/make.py check.html"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

FIGURES = ("Slowest of N", "Tail")
# The page's own white stays behind the figures, so that they can be read on a dark page too.
KEEP_ONLY = """titles => {
    const row = Object.assign(document.createElement("div"), { className: "blocks", id: "picture" });
    row.style.padding = "8px 20px 16px";
    row.append(...titles.map(title => document.querySelector(`[aria-label="${title}"]`).parentElement));
    document.body.replaceChildren(row);
    return Promise.all([...row.querySelectorAll(".plot")].map(plot => Plotly.Plots.resize(plot)));
}"""

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1000, "height": 800}, device_scale_factor=1.8, offline=True)
    page.goto(Path(sys.argv[1]).resolve().as_uri())
    page.evaluate(KEEP_ONLY, list(FIGURES))
    picture = Image.open(io.BytesIO(page.locator("#picture").screenshot()))
picture.convert("RGB").quantize(128).save(Path(__file__).with_name("check.png"), optimize=True)
