import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from click.testing import CliRunner

from polyfunc.cli.primitives import primitives as listing
from polyfunc.extend import resolve_primitives
from polyfunc.extend.packs import available_packs, load_pack
from polyfunc.kernels.blocks import compile_block
from polyfunc.language.standard import STANDARD

SOURCE = '''
import polyfunc

@polyfunc.primitive
def softsign(x: float) -> float:
    """Levels off slowly."""
    return x / (1 + abs(x))
'''


def names(primitives=None, functions=None):
    return [each.name for each in resolve_primitives(primitives, functions)[0]]


def test_primitives_add_to_the_standard_set_of_one_model_only():
    assert names(["growth", "growth"])[len(STANDARD) :] == ["logistic", "gompertz", "weibull"]
    assert resolve_primitives() == (STANDARD, ())


def test_functions_narrow_the_standard_set():
    kept = names(functions=["exp"])
    assert {"exp", "if", "greater"} <= set(kept)
    assert not {"log", "sin", "abs"} & set(kept)


def test_mistakes_are_named():
    def logistic(x: float) -> float:
        return x

    with pytest.raises(ValueError, match="'sine' is not a standard function"):
        names(functions=["sine"])
    with pytest.raises(ValueError, match=r"no pack.*'kinetic'.*'kinetics'"):
        names("kinetic")
    with pytest.raises(ValueError, match="Two different primitives are called 'logistic'"):
        names(["growth", logistic])


@pytest.mark.parametrize("pack", ["geometry", "growth", "kinetics", "signals"])
def test_every_pack_compiles(pack):
    assert [compile_block(each).obstacle for each in load_pack(pack)] == [None] * len(
        load_pack(pack)
    )


@pytest.mark.parametrize(
    ("pack", "name", "constants", "reference"),
    [
        ("growth", "logistic", (2, 4), scipy.stats.logistic(2, 0.25).cdf),
        ("growth", "gompertz", (2, 4), scipy.stats.gumbel_r(2, 0.25).cdf),
        ("growth", "weibull", (2, 3), scipy.stats.weibull_min(3, scale=2).cdf),
        ("kinetics", "hill", (2, 3), scipy.stats.fisk(3, scale=2).cdf),
        (
            "kinetics",
            "bateman",
            (3, 1),
            lambda t: scipy.stats.expon.pdf(t) * 1.5 * -np.expm1(-2 * t),
        ),
        ("signals", "edge", (2, 3), scipy.stats.norm(2, 3).cdf),
        ("signals", "lorentzian", (2, 3), lambda x: 3 * np.pi * scipy.stats.cauchy.pdf(x, 2, 3)),
        ("signals", "triangle", (0, 2), lambda t: np.arccos(np.cos(np.pi * t)) / np.pi),
        ("geometry", "segment", (2,), lambda h: 4 * np.pi * scipy.stats.semicircular.cdf(h, 2, 2)),
        ("geometry", "third_side", (2, 1), lambda a: np.abs(a - 2 * np.exp(1j))),
    ],
)
def test_packs_match_references(pack, name, constants, reference):
    (defined,) = [each for each in load_pack(pack) if each.name == name]
    points = np.linspace(0.1, 3.9, 9)
    np.testing.assert_allclose([defined(x, *constants) for x in points], reference(points), 1e-7)


def test_a_third_party_adds_a_pack_through_an_entry_point(tmp_path, monkeypatch):
    (tmp_path / "soft_pack.py").write_text(SOURCE)
    metadata = tmp_path / "soft_pack-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: soft-pack\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[polyfunc.primitives]\nsoft = soft_pack\ngrowth = soft_pack\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert "soft" in available_packs()
    assert "soft_pack" not in sys.modules
    assert names("soft")[-1] == "softsign"
    assert "softsign" not in names("growth")


def test_the_command_line_lists_packs_and_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(SOURCE)
    Path("broken.py").write_text(SOURCE.replace("abs", "absolute"))
    run = CliRunner().invoke
    assert "hill(x, k, n)" in run(listing, []).output
    assert "softsign(x)  Levels off slowly." in run(listing, ["mine.py"]).output
    refused = run(listing, ["broken.py"])
    assert refused.exit_code == 1
    assert "NameError" in refused.output
