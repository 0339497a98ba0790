import shutil
import subprocess

import pytest

from polyfunc.explain.latex import to_latex
from polyfunc.language.parser import parse
from polyfunc.language.program import Column
from tests.programs import COLUMNS

EVERY_OPTIONAL = "min(x, y) + max(x, y)**2 + floor(x)*round(y) + mod(x, y)/sign(z) + erf(gamma(x))"
# Latin, accents, Greek, their extensions, and punctuation, scripts, letterlike and math symbols.
BLOCKS = [(0, 0x3E2), (0x3F0, 0x400), (0x1E00, 0x2135), (0x2150, 0x2300), (0x1D400, 0x1D800)]
CHARACTERS = "".join(chr(code) for block in BLOCKS for code in range(*block))
NAMES = ["χρόνος", "prędkość", "x₁", "T\N{PRIME}"]
NAMES += [CHARACTERS[start : start + 20] for start in range(0, len(CHARACTERS), 20)]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_everything_compiles(cases, programs, tmp_path):
    models = [model for model, _, _ in cases.values()]
    parts = [
        *(model._repr_mimebundle_()["text/latex"] for model in models),
        *(model.to_latex("coefficients") for model in models),
        cases["searched"][0].to_latex("front"),
        *(f"${to_latex(program)}$" for program in programs[:100]),
        *(f"${to_latex(Column(0, name))}$" for name in NAMES),
        f"${to_latex(parse(EVERY_OPTIONAL, COLUMNS))}$",
    ]
    opening = r"\documentclass{article}\usepackage{amsmath}\hfuzz=\maxdimen\begin{document}"
    (tmp_path / "all.tex").write_text("\n\n".join([opening, *parts, r"\end{document}"]), "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-1500:]


def test_tables_have_a_line_for_each_constant_and_each_formula(cases):
    model = cases["searched"][0]
    assert model.to_latex("coefficients").count("$c_{") == len(model.coefficients_)
    (chosen,) = (line for line in model.to_latex("front").splitlines() if "chosen" in line)
    assert model.to_latex() in chosen
    with pytest.raises(ValueError, match="has no front"):
        cases["rule"][0].to_latex("front")
