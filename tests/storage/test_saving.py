import copy
import json
import os
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import polyfunc
from polyfunc import SymbolicClassifier, SymbolicRegressor
from polyfunc.language.program import Column, Parameter, Power, Product
from polyfunc.stats.constants import Constants
from polyfunc.storage import document
from polyfunc.storage.programs import ProgramReader, ProgramWriter

KEPT = Path(__file__).with_name("version_1")
pytestmark = pytest.mark.filterwarnings("ignore:The formula is undefined")


@polyfunc.primitive
def ripple(x: float) -> float:
    return x % 1


def table():
    """Made without a random generator, since the kept files must fit it for ever."""
    k = np.arange(90.0)
    frame = pd.DataFrame(
        {
            "t": k,
            "a": 1 + (k * 0.618) % 4,
            "growth %": 1 + (k * k * 0.414) % 3,
            "kind": np.array(["x", 'y"', "z"])[np.arange(90) % 3],
        }
    )
    return frame, np.sin(k * k) / 100


def fitted_models():
    X, noise = table()
    a, b, quick = X.a, X["growth %"], {"effort": 0.1}
    gappy, labels = X.assign(a=a.mask(X.t % 11 == 0)), np.where(a + 9 * noise > b, "up", "down")
    yield (
        "regressor",
        SymbolicRegressor(**quick, units={"a": "m", "y": "s"}).fit(
            gappy, 2.3 * gappy.a.fillna(3) / b + (X.kind == 'y"') + noise
        ),
    )
    yield "primitive", SymbolicRegressor(**quick, primitives=[ripple]).fit(X, b * (a % 1) + noise)
    yield (
        "series",
        SymbolicRegressor(**quick, order_by="t").fit(
            X, a.ewm(alpha=0.3, adjust=False).mean() + b.diff().fillna(0) + noise
        ),
    )
    yield (
        "vector",
        SymbolicRegressor(**quick, vectors={"v": ["a", "growth %"]}).fit(
            X, np.maximum(a, b) + noise
        ),
    )
    yield "targets", SymbolicRegressor(**quick).fit(X, pd.DataFrame({"p": a * b, "q": a / b}))
    yield "formula", polyfunc.fit_formula("k*fillna(a, 2)/(k + m)", gappy, a + noise, sigma=0.1)
    yield "classifier", SymbolicClassifier(**quick, costs={("up", "down"): 2}).fit(X, labels)
    yield "constrained", polyfunc.ConstrainedLeastSquaresClassifier().fit(X, a > b)


@pytest.fixture(scope="module")
def models():
    return dict(fitted_models())


NAMES = [
    "regressor",
    "primitive",
    "series",
    "vector",
    "targets",
    "formula",
    "classifier",
    "constrained",
]


@pytest.mark.parametrize("name", NAMES)
def test_a_loaded_model_is_the_same_model(models, name, tmp_path):
    model, (X, _) = models[name], table()
    model.save(tmp_path / "model.json")
    loaded = polyfunc.load(tmp_path / "model.json", primitives=[ripple])
    for other in (loaded, pickle.loads(pickle.dumps(loaded))):
        np.testing.assert_array_equal(other.predict(X), model.predict(X))
        assert other.summary() == model.summary()
    if hasattr(model, "front_"):
        pd.testing.assert_frame_equal(loaded.front_, model.front_)
    if hasattr(model, "derivation_"):
        assert list(loaded.derivation_.edges) == list(model.derivation_.edges)
        pd.testing.assert_frame_equal(loaded.prediction_interval(X), model.prediction_interval(X))
    if hasattr(model, "predict_proba"):
        np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "model.json").read_text()
    assert type(clone(loaded)) is type(model)


@pytest.mark.parametrize("name", NAMES)
def test_files_of_version_1_still_open(name):
    expected = json.loads((KEPT / "expected.json").read_text())[name]
    model = polyfunc.load(KEPT / f"{name}.json", primitives=[ripple])
    assert model.to_text() == expected["text"]
    predicted = model.predict(table()[0])[-5:]
    same = np.allclose if predicted.dtype.kind == "f" else np.array_equal
    assert same(predicted, expected["last"])


def test_a_repeated_constant_without_a_name_stays_one():
    x, repeated = Column(0, "x"), Parameter(2.6, tie=1)
    saved = ProgramWriter([x])(Product((repeated, Power(x, repeated))))
    assert len(Constants(ProgramReader([x], (), ())(json.loads(json.dumps(saved))))) == 1


def test_a_loaded_model_keeps_the_functions_that_it_asked_for_by_name(tmp_path):
    X, noise = table()
    model = SymbolicRegressor(method="linear", primitives=["erf", ripple]).fit(X, X.a + noise)
    model.save(tmp_path / "model.json")
    assert polyfunc.load(tmp_path / "model.json").primitives == ["erf"]
    assert polyfunc.load(tmp_path / "model.json", [ripple]).primitives == ["erf", ripple]


def test_a_users_primitive_is_named_and_must_be_supplied():
    with pytest.raises(ValueError, match=r"calls 'ripple'.*primitives="):
        polyfunc.load(KEPT / "primitive.json")


def test_damage_and_newer_versions_are_named(tmp_path):
    text, path = (KEPT / "formula.json").read_text(), tmp_path / "model.json"
    for changed, message in [
        (text[: len(text) // 2], "damaged"),
        (text.replace('"rows": 90', '"rows": 91'), "does not match its checksum"),
        (text.replace('"version": 1', '"version": 3'), "version 3, from a newer polyfunc"),
        ("[1, 2]", "not a polyfunc file"),
        ("[" * 100_000, "damaged"),
    ]:
        path.write_text(changed)
        with pytest.raises(ValueError, match=message):
            polyfunc.load(path)
    os.truncate(path, document.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="larger than"):
        polyfunc.load(path)


def test_a_failed_save_leaves_the_old_file(models, tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    path.write_text("precious")

    def fail(_):
        raise OSError("disk full")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="disk full"):
        models["formula"].save(path)
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("model.json", "precious")]


def places_in(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places_in(value[key])


@pytest.mark.parametrize("name", ["series", "vector", "formula", "classifier"])
def test_fuzzed_content_loads_or_is_refused(name, rng, tmp_path):
    original, (X, _) = document.read(KEPT / f"{name}.json"), table()
    junk = [None, -1, 10**9, "a", [], {}, ["index"], ["column", "kind"], ["element", "v", 1], 0.5]
    refusals = 0
    for _ in range(60):
        content = copy.deepcopy(original)
        places = list(places_in(content))
        holder, key = places[rng.integers(len(places))]
        holder[key] = junk[rng.integers(len(junk))]
        document.write(tmp_path / "model.json", content)
        try:
            with warnings.catch_warnings(action="ignore"):
                assert len(polyfunc.load(tmp_path / "model.json").predict(X)) == len(X)
        except ValueError:
            refusals += 1
    assert refusals > 10
