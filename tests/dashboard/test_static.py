"""The folder that ``report`` writes."""

import html
import re
from dataclasses import replace

import longpole
import pytest
from longpole._base.runs import Entry, Metric, Run, Subject
from longpole._store import Store
from longpole._store.index_update import EXCLUSION


def names(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()}


def test_every_link_leads_to_a_file_and_users_text_stays_text(cli_json, stored, tmp_path):
    result = cli_json("report", "--out", "site", "--store", stored.path, "--split-at", "2026-03-10T00:00Z")
    site = tmp_path / "site"
    pages = list(site.rglob("*.html"))
    assert (result["pages"], result["regressions"], result["warnings"]) == (len(pages), 1, [])
    assert {f"run/{run.id}.html" for run in stored.runs} <= names(site)
    assert f"compare/{stored.ior}/20260310T000000Z.html" in names(site)
    for page in pages:
        text = page.read_text()
        assert "<img" not in text and len(text) < 100_000
        for target in re.findall(r'(?:href|src)="(?!data:)([^"#]*)', text):
            assert (page.parent / html.unescape(target)).resolve().is_relative_to(site)
            assert (page.parent / html.unescape(target)).is_file()
    assert not [file for file in site.rglob("*.csv") if re.search(r'(?m)(^|,)"?=', file.read_text())]


def test_only_its_own_files_are_replaced_or_removed(stored, tmp_path):
    site = tmp_path / "site"
    longpole.report(site, store=stored.path, max_runs=6)
    (site / "run" / "mine.html").write_text("mine")
    (tmp_path / "outside").write_text("mine")
    with (site / ".longpole-site").open("a") as ledger:
        ledger.write(f"../outside\n{tmp_path / 'outside'}\n")
    result = longpole.report(site, store=stored.path, max_runs=0)
    assert {file.name for file in site.glob("run/*.html")} == {"mine.html", f"{stored.patched.id}.html"}
    assert (tmp_path / "outside").exists()
    assert result.removed > 6 and [warning.code for warning in result.warnings] == ["runs_left_out"]


def test_a_folder_with_another_site_is_refused_untouched(stored, tmp_path):
    (site := tmp_path / "www").mkdir()
    (site / "index.html").write_text("mine")
    with pytest.raises(longpole.InputError, match="not written by longpole"):
        longpole.report(site, store=stored.path)
    assert names(site) == {"index.html"}


def test_kernels_with_next_to_nothing_in_them_have_pages(tmp_path):
    store, bare = Store(tmp_path / "store"), Run("x", "failed", (), Subject("only failed"))
    zero = Run("x", "ok", (Metric("errors", 0.0), Metric("", -1.0, "")), Subject("zero"))
    hidden = store.add(Entry(replace(zero, subject=Subject("excluded"))))
    store.append(EXCLUSION, {"run": hidden.id, "excluded": True})
    store.record(map(Entry, [bare] * 3 + [zero] * 12 + [replace(zero, subject=Subject("once"))]))
    longpole.report(tmp_path / "site", store=store.path)
    assert len(list(tmp_path.glob("site/kernel/*/index.html"))) == 3
    assert len(list(tmp_path.glob("site/run/*.html"))) == 16
