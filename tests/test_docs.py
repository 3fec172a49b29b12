"""The examples in the docs are run, in order, against the local feeds."""

import json
import re
import shlex
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
WALKTHROUGH = ROOT / "docs" / "walkthrough.md"
BLOCK = re.compile(r"^```(sh|python|yaml|csv)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# model.md's commands need the real records, and test_real_data.py runs them.
WITH_EXAMPLES = [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8")) and page.name != "model.md"]


@pytest.fixture
def follow(servers, data, emos, tmp_path, monkeypatch):
    """Does what a page says, and returns what each command last printed, as one line."""
    monkeypatch.chdir(tmp_path)
    servers.fixed_now = None
    servers.configure(data, sources=["icon"])

    def follow(page):
        # A page's Python blocks follow on from each other, as a notebook's cells do.
        names, printed = {}, {}
        for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
            name, _, content = text.removeprefix("# ").partition("\n")
            if language == "python":
                exec(text, names)
            elif language == "csv":
                Path(name).write_text(content, encoding="utf-8")
            elif name == "settings.yaml":
                servers.configure(data, **yaml.safe_load(content))
                assert emos("forecast").code == 0
            elif language == "yaml":
                (data / name).write_text(content, encoding="utf-8")
            for command in re.findall(r"^(?:uv run )?emos (.*)", text, re.MULTILINE):
                outcome = emos(*shlex.split(command, comments=True))
                assert outcome.code == 0, f"{command}: {outcome.err}"
                printed[command.split()[0]] = " ".join(outcome.out.split())
        return printed

    return follow


@pytest.mark.parametrize("page", sorted({*WITH_EXAMPLES} - {WALKTHROUGH}), ids=lambda page: page.name)
def test_the_examples_run(page, follow):
    follow(page)


def test_the_walkthrough_goes_from_an_empty_folder_to_a_verdict(follow):
    printed = follow(WALKTHROUGH)

    assert "Tomorrow's highs" in printed["run"]
    assert "model market fair pool" in printed["forecast"]
    report = json.loads(Path("first/report.json").read_text(encoding="utf-8"))
    lead = report["pooled"]["lead_over_market"]
    # With too few days there is no interval, and "cannot tell" is no verdict.
    assert lead["days"] >= 30
    assert lead["low"] < lead["gain"] < lead["high"]
    assert report["answer"] in printed["backtest"]
    assert "rests on midpoints" in printed["paper"]
    assert "No forecast has resolved yet" in printed["report"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings], target


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((.*?)\)", (ROOT / "README.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert {ROOT / path for path in listed} == {*PAGES} - {ROOT / "README.md"}
