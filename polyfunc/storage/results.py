"""What fitting found, as JSON: estimates, fronts, rules and permutation tests."""

from typing import Any

from polyfunc.classify.rule import Branch, Rule
from polyfunc.inference.estimate import Estimate, Exponent, Interval
from polyfunc.inference.levels import LevelErrors
from polyfunc.inference.permutation import Significance
from polyfunc.inference.result import Finalist
from polyfunc.inference.rivals import Rival
from polyfunc.language.program import lookups_of
from polyfunc.model.candidate import Candidate
from polyfunc.stats.constants import Constants, cut_paths
from polyfunc.storage.likelihoods import read_likelihood, write_likelihood
from polyfunc.storage.programs import ProgramReader, ProgramWriter
from polyfunc.storage.values import number, read_array, write_array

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
    }


def read_finalist(saved: Saved, read: ProgramReader) -> Finalist:
    estimate, length = read_estimate(saved["estimate"], read), float(saved["description_length"])
    candidate = read_lineage(saved["derivation"], read)
    return Finalist(
        estimate, length, candidate, bool(saved.get("is_model")), str(saved.get("name", ""))
    )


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
    return {"cascade": bool(rule.is_cascade), "branches": branches}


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
    return Rule(branches, bool(saved["cascade"]))


def write_significance(test: Significance) -> Saved:
    return {"error": number(test.error), "null_errors": write_array(test.null_errors)}


def read_significance(saved: Saved) -> Significance:
    return Significance(float(saved["error"]), read_array(saved["null_errors"]))
