import html
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from polyfunc import SymbolicRegressor
from polyfunc.explain.mathml import MathML
from tests.export.exported import AWKWARD

BROWSER = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
)
# The report allows no script, so a page of the test's own looks into it.
INSPECTOR = """<body>%s<script>onload = () => document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    broken: [...page.images].filter(image => !image.naturalWidth).length,
    overflow: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    clipped: [...page.querySelectorAll("mtext")].filter(word => {
      const range = page.createRange();
      range.selectNodeContents(word);
      return range.getClientRects().length > 1;
    }).length,
    height: page.querySelector(".headline math").getBoundingClientRect().height,
    heading: page.querySelector("h1").textContent,
  })))</script>"""


class Parsed(HTMLParser):
    """It insists that elements nest."""

    def __init__(self, source):
        super().__init__()
        self.open, self.tags, self.links, self.texts = [], [], [], []
        self.feed(source)
        assert not self.open

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.open += [tag] * (tag not in ("meta", "img", "wbr"))

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def reports(cases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    for name, (model, X, y) in cases.items():
        model.report(folder / f"{name}.html", X, y)
    return {name: folder / f"{name}.html" for name in cases}


def test_pages_are_self_contained_and_keep_names_as_text(reports):
    pages = {name: Parsed(path.read_text("utf-8")) for name, path in reports.items()}
    for page in pages.values():
        assert not {"b", "script", "link"} & set(page.tags)
        assert page.links and all(link.startswith("data:image/svg+xml") for link in page.links)
    assert set(AWKWARD) <= set(pages["given"].texts)
    assert pages["searched"].tags.count("img") == 6


def test_the_page_lists_the_rivals_and_says_that_the_data_do_not_decide(undecided, tmp_path):
    model, X, y = undecided
    model.report(tmp_path / "page.html", X, y)
    texts = Parsed((tmp_path / "page.html").read_text("utf-8")).texts
    assert {"Rivals", "guess", model.estimate_.likelihood.describe()} <= set(texts)
    assert f"{model.rivals_.query('chosen').probability.item():.0%} (chosen)" in texts
    assert any(text.startswith("The data do not decide the form.") for text in texts)


@pytest.mark.skipif(not BROWSER, reason="no browser is installed")
def test_pages_render_in_a_browser_on_a_desk_and_on_a_phone(cases, reports, tmp_path):
    frames = [
        f'<iframe width={w} src="{p.as_uri()}"></iframe>'
        for w in (1000, 400)
        for p in reports.values()
    ]
    (tmp_path / "all.html").write_text(INSPECTOR % "".join(frames))
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    command = [BROWSER, *FLAGS.split(), *["--no-sandbox"] * is_root]
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "all.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    pages = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    for page, (model, _, _) in zip(pages, [*cases.values()] * 2, strict=True):
        assert (page["broken"], page["overflow"], page["clipped"]) == (0, False, 0)
        assert page["height"] > 5
        assert page["heading"].endswith(model.target_name_)


def test_mathml_is_well_formed_and_breaks_without_loss(programs):
    writer = MathML()
    for program in programs:
        whole = writer.write(program)
        assert Parsed(whole).tags
        assert "".join(writer.parts(program)) == whole


def test_several_targets_share_a_page_and_a_notebook_cell(tmp_path):
    X = pd.DataFrame({"x": np.arange(20.0)})
    y = pd.DataFrame({"up": 2 * X.x, "down": 1 - X.x})
    model = SymbolicRegressor(method="linear")
    assert "<math" not in model._repr_mimebundle_()["text/html"]
    model.fit(X, y).report(tmp_path / "both.html", X, y)
    assert Parsed((tmp_path / "both.html").read_text("utf-8")).tags.count("h1") == 2
    assert {"up", "down"} <= set(Parsed(model._repr_mimebundle_()["text/html"]).texts)
    assert "up is 2 times x." in model.to_words() and "down is" in model.to_words()
