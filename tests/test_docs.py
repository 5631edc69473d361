"""The examples in the manual run, and its links and option tables are true."""

import re
import runpy
from pathlib import Path

import pytest
from langchain.agents import create_agent

import tokenthrift
from tests.support.agent import Scripted, history, read
from tests.support.claude import Claude
from tests.support.prefix_cache import PrefixCached
from tokenthrift.core.options import MiddlewareOptions

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, serve, monkeypatch, caplog):
    for name, provider in [("ANTHROPIC", Claude(0)), ("OPENAI", PrefixCached(0))]:
        monkeypatch.setenv(f"{name}_BASE_URL", serve(provider).url)
        monkeypatch.setenv(f"{name}_API_KEY", "none")
    model = Scripted(steps=4)
    names = {
        "model": model,
        "tools": [read],
        "agent": create_agent(model, [read]),
        "messages": history(6),
    }
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    assert "internal error" not in caplog.text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_every_option_and_count_is_documented():
    text = (ROOT / "docs" / "options.md").read_text("utf-8")
    names = [*vars(MiddlewareOptions()), *vars(tokenthrift.TokenSavingStats())]
    assert [name for name in names if f"`{name}`" not in text] == []


def test_every_exported_name_loads():
    assert all(getattr(tokenthrift, name) for name in tokenthrift.__all__)


def test_the_demo_saves_tokens(capsys):
    runpy.run_path(str(ROOT / "examples" / "demo.py"), run_name="__main__")
    saved = dict(re.findall(r"^(\w+) +[\d,]+ +(\d+)%", capsys.readouterr().out, re.MULTILINE))
    assert int(saved["head_tail"]) > 30 < int(saved["digest"])
