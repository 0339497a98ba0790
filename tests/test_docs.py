"""Everything that the manual shows is run, as a reader would run it."""

import inspect
import re
import runpy
import shutil
from pathlib import Path
from textwrap import dedent

import pytest
from sklearn.base import BaseEstimator

import polyfunc

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *```python\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def copy_of_the_root(tmp_path, monkeypatch):
    """Pages read the examples by relative paths, and what they write stays out of the checkout."""
    for folder in ("examples", "primitives"):
        if (ROOT / folder).is_dir():
            shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_page(page):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # The padding makes a traceback give the line in the page.
        padding = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(padding + dedent(block[1]), page, "exec"), namespace)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda p: p.name)
def test_example(script, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


def api_words(heading):
    """The names in code font under the reference's headings that match."""
    sections = (ROOT / "docs/api.md").read_text("utf-8").split("\n## ")
    text = "".join(section for section in sections if re.match(heading, section))
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", text))))


@pytest.mark.parametrize("name", polyfunc.__all__)
def test_the_reference_is_complete(name):
    assert name in api_words("# API")
    if name in ("OutlierWarning", "Record", "SlowPrimitiveWarning"):  # users never call these
        return
    public = getattr(polyfunc, name)
    assert not set(inspect.signature(public).parameters) - api_words(f"`{name}`")
    if hasattr(public, "fit"):
        members = {m for m in dir(public) if not re.match(r"_|set_\w+_request", m)}
        assert not members - set(dir(BaseEstimator)) - api_words(f"Every|`{name}`")
