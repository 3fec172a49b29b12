"""The examples in the docs are run, in order, against the local feeds."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|yaml|csv)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# model.md's commands need the real records, and test_real_data.py runs them.
WITH_EXAMPLES = [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8")) and page.name != "model.md"]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, servers, data, emos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    servers.fixed_now = None
    servers.configure(data, sources=["icon"])
    # A page's Python blocks follow on from each other, as a notebook's cells do.
    names = {}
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
