"""What fitting found, as JSON: estimates, fronts, rules and permutation tests."""

from collections.abc import Sequence
from typing import Any

from polyfunc.additive.estimate import AdditiveEstimate
from polyfunc.classify.metrics import Curve, Performance
from polyfunc.classify.result import FittedRule, listed_constants
from polyfunc.classify.rule import Branch, Rule
from polyfunc.inference.effects import Effect
from polyfunc.inference.estimate import Estimate, Exponent, Interval
from polyfunc.inference.held_out import HeldOutError
from polyfunc.inference.levels import LevelErrors
from polyfunc.inference.permutation import Significance
from polyfunc.inference.result import Finalist
from polyfunc.inference.rivals import Rival
from polyfunc.language.program import lookups_of
from polyfunc.model.candidate import Candidate
from polyfunc.stats.constants import Constants, cut_paths
from polyfunc.storage.likelihoods import read_likelihood, write_likelihood
from polyfunc.storage.programs import ProgramReader, ProgramWriter
from polyfunc.storage.values import number, read_array, read_value, write_array

Saved = dict[str, Any]

_MOST_ANCESTORS = 100


def write_estimate(estimate: Estimate, write: ProgramWriter) -> Saved:
    return {
        "program": write(estimate.program),
        "values": write_array(estimate.values),
        "covariance_factor": write_array(estimate.spread),
        "undetermined": write_array(estimate.blind),
        "thresholds": [list(map(number, interval)) for interval in estimate.thresholds],
        "rows": int(estimate.rows),
        "freedom": int(estimate.freedom),
        "rmse": number(estimate.rmse),
        "r2": number(estimate.r2),
        "likelihood": write_likelihood(estimate.likelihood),
        "log_likelihood": number(estimate.log_likelihood),
        "chi_squared": None if estimate.chi_squared is None else number(estimate.chi_squared),
        "robust": bool(estimate.robust),
        "at_bounds": list(estimate.at_bounds),
        "exponents": [[each.power, *map(number, each[1:])] for each in estimate.exponents],
        "levels": estimate.levels and [write_array(part) for part in estimate.levels],
        "tables": {name: write_array(part) for name, part in estimate.tables.items()}
        if isinstance(estimate, AdditiveEstimate)
        else None,
    }


def read_estimate(saved: Saved, read: ProgramReader) -> Estimate:
    estimate = Estimate(
        program=read(saved["program"]),
        values=read_array(saved["values"]),
        spread=read_array(saved["covariance_factor"]),
        blind=read_array(saved["undetermined"]),
        thresholds=tuple(Interval(*map(float, ends)) for ends in saved["thresholds"]),
        rows=int(saved["rows"]),
        freedom=int(saved["freedom"]),
        rmse=float(saved["rmse"]),
        r2=float(saved["r2"]),
        likelihood=read_likelihood(saved),
        log_likelihood=float(saved.get("log_likelihood", "nan")),
        chi_squared=None if saved["chi_squared"] is None else float(saved["chi_squared"]),
        robust=bool(saved["robust"]),
        at_bounds=tuple(map(str, saved.get("at_bounds", ()))),
        exponents=tuple(
            Exponent(str(power), float(value), float(error), float(freedom))
            for power, value, error, freedom in saved.get("exponents", ())
        ),
        levels=LevelErrors(*map(read_array, saved["levels"])) if saved.get("levels") else None,
    )
    counts = {len(estimate.values), len(estimate.spread), len(estimate.blind)}
    has_cuts = len(estimate.thresholds) == len(cut_paths(estimate.program))
    if counts != {len(Constants(estimate.program))} or not has_cuts:
        raise ValueError("a formula and its statistics have different numbers of constants")
    if not estimate.places.keys() >= set(estimate.at_bounds):
        raise ValueError("a constant at its bound is not in the formula")
    lookups = lookups_of(estimate.program)
    if saved.get("tables") is not None:
        tables = {node.name: read_array(saved["tables"][node.name]) for node in lookups}
        if any(tables[n.name].shape != (len(n.values), estimate.spread.shape[1]) for n in lookups):
            raise ValueError("a table and its statistics have different numbers of levels")
        return AdditiveEstimate(**vars(estimate), tables=tables)
    shapes = {
        (
            (len(node.values) + 1, len(lookups), len(estimate.values)),
            (len(node.values) + 1, len(lookups), len(lookups)),
        )
        for node in lookups
    }
    if shapes != ({tuple(part.shape for part in estimate.levels)} if estimate.levels else set()):
        raise ValueError("a formula and its statistics have different numbers of levels")
    return estimate


def write_lineage(candidate: Candidate, write: ProgramWriter) -> list[Saved]:
    """The candidate's ancestors, and last itself."""
    steps: list[Saved] = []
    ancestor: Candidate | None = candidate
    while ancestor and len(steps) < _MOST_ANCESTORS:
        program, loss = write(ancestor.program), number(ancestor.loss)
        steps.append({"move": ancestor.move, "program": program, "loss": loss})
        ancestor = ancestor.parent
    return steps[::-1]


def read_lineage(saved: list[Saved], read: ProgramReader) -> Candidate:
    lineage: list[Candidate] = []
    for step in saved[-_MOST_ANCESTORS:]:
        parent = lineage[-1] if lineage else None
        lineage.append(
            Candidate(read(step["program"]), float(step["loss"]), str(step["move"]), parent)
        )
    return lineage[-1]


def write_finalist(finalist: Finalist, write: ProgramWriter) -> Saved:
    return {
        "estimate": write_estimate(finalist.estimate, write),
        "description_length": number(finalist.length),
        "derivation": write_lineage(finalist.candidate, write),
        "is_model": finalist.is_model,
        "name": finalist.name,
        "effects": _write_effects(finalist.effects),
        "held_out": list(map(number, finalist.held_out)),
        "cut_off": bool(finalist.is_cut_off),
    }


def read_finalist(saved: Saved, read: ProgramReader) -> Finalist:
    estimate, length = read_estimate(saved["estimate"], read), float(saved["description_length"])
    candidate = read_lineage(saved["derivation"], read)
    rows, rmse, r2, refits_form = map(float, saved.get("held_out", HeldOutError()))
    return Finalist(
        estimate,
        length,
        candidate,
        bool(saved.get("is_model")),
        str(saved.get("name", "")),
        _read_effects(saved.get("effects", ())),
        HeldOutError(int(rows), rmse, r2, bool(refits_form)),
        bool(saved.get("cut_off")),
    )


def _write_effects(effects: Sequence[Effect]) -> list[Saved]:
    return [{name: write_array(part) for name, part in e._asdict().items()} for e in effects]


def _read_effects(saved: Sequence[Saved]) -> tuple[Effect, ...]:
    def part(own: Saved) -> Any:
        values = read_array(own)
        return tuple(values.tolist()) if values.ndim else float(values)

    return tuple(Effect(**{name: part(own) for name, own in each.items()}) for each in saved)


def write_rival(rival: Rival, write: ProgramWriter) -> Saved:
    estimate = write_estimate(rival.estimate, write)
    return {"estimate": estimate, "probability": number(rival.probability), "name": rival.name}


def read_rival(saved: Saved, read: ProgramReader) -> Rival:
    estimate = read_estimate(saved["estimate"], read)
    return Rival(estimate, float(saved["probability"]), str(saved["name"]))


def write_rule(rule: Rule, write: ProgramWriter) -> Saved:
    branches = [
        {
            "class": int(branch.outcome),
            "score": write(branch.score),
            "slope": number(branch.slope),
            "intercept": number(branch.intercept),
            "test": branch.test and write(branch.test),
        }
        for branch in rule.branches
    ]
    return {"cascade": bool(rule.is_cascade), "branches": branches, "version_1": rule.is_version_1}


def read_rule(saved: Saved, read: ProgramReader, classes: int) -> Rule:
    branches = tuple(
        Branch(
            range(classes).index(branch["class"]),
            read(branch["score"]),
            float(branch["slope"]),
            float(branch["intercept"]),
            None if branch["test"] is None else read(branch["test"]),
        )
        for branch in saved["branches"]
    )
    if not branches:
        raise ValueError("a rule has no branches")
    return Rule(branches, bool(saved["cascade"]), bool(saved.get("version_1", True)))


def write_fitted_rule(fitted: FittedRule, write: ProgramWriter) -> Saved:
    *figures, curves = fitted.held_out
    return {
        "rule": write_rule(fitted.rule, write),
        "confusion": write_array(fitted.confusion),
        "std_errors": write_array(fitted.errors),
        "effects": list(map(_write_effects, fitted.effects)),
        "log_loss": number(fitted.log_loss),
        "held_out": write_array(figures),
        "curves": [list(map(write_array, curve)) for curve in curves],
        "cut_off": bool(fitted.is_cut_off),
    }


def read_fitted_rule(saved: Saved, read: ProgramReader, classes: int) -> FittedRule:
    """Version 1 has the held-out accuracy among its facts, and nothing else of those rows."""
    if "held_out" in saved:
        rows, *figures = read_array(saved["held_out"]).tolist()
    else:
        rows, *figures = (
            read_value(saved["facts"].get(f"held_out_{name}", 0)) for name in ("rows", "accuracy")
        )
    curves = tuple(
        Curve(range(classes).index(int(outcome)), float(auc), *points)
        for outcome, auc, *points in (map(read_array, curve) for curve in saved.get("curves", ()))
    )
    fitted = FittedRule(
        read_rule(saved["rule"], read, classes),
        read_array(saved["confusion"]).reshape(classes, classes),
        tuple(read_array(saved["std_errors"]).tolist()),
        tuple(map(_read_effects, saved.get("effects", ()))),
        float(saved.get("log_loss", "nan")),
        Performance(int(rows), *figures)._replace(curves=curves),
        bool(saved.get("cut_off")),
    )
    if len(fitted.errors) != len(listed_constants(fitted.rule)):
        raise ValueError("a rule and its statistics have different numbers of constants")
    return fitted


def write_significance(test: Significance) -> Saved:
    return {"error": number(test.error), "null_errors": write_array(test.null_errors)}


def read_significance(saved: Saved) -> Significance:
    return Significance(float(saved["error"]), read_array(saved["null_errors"]))
