"""Fitted systems of differential equations as JSON."""

from dataclasses import fields

from polyfunc.data.structure import Structure
from polyfunc.inference.estimate import Estimate
from polyfunc.inference.result import Finalist, Result
from polyfunc.inference.rivals import Rival
from polyfunc.language.program import Sum
from polyfunc.model.candidate import Candidate
from polyfunc.storage.likelihoods import read_likelihood, write_likelihood
from polyfunc.storage.programs import ProgramReader, ProgramWriter
from polyfunc.storage.results import Saved, read_estimate, write_estimate
from polyfunc.storage.values import number, read_array, write_array
lazy from polyfunc.dynamics.estimate import Starts, StateFit, SystemEstimate
lazy from polyfunc.dynamics.tables import states_of


def write_systems(result: Result, write: ProgramWriter) -> Saved:
    return {
        "front": [
            {"system": _write(each.estimate, write), "description_length": number(each.length)}
            for each in result.front
        ],
        "chosen": result.chosen,
        "rivals": [
            {"system": _write(each.estimate, write), "probability": number(each.probability)}
            for each in result.rivals
        ],
    }


def read_systems(saved: Saved, read: ProgramReader, structure: Structure) -> Result:
    front = tuple(
        Finalist(own, float(each["description_length"]), Candidate(own.program, 0.0, "saved"))
        for each in saved["front"]
        for own in [_read(each["system"], read, structure)]
    )
    chosen = range(len(front)).index(saved["chosen"])
    best = front[chosen].estimate
    rivals = tuple(
        Rival(best if own.program == best.program else own, float(each["probability"]))
        for each in saved["rivals"]
        for own in [_read(each["system"], read, structure)]
    )
    return Result(front, chosen, rivals)


def _write(system: Estimate, write: ProgramWriter) -> Saved:
    assert isinstance(system, SystemEstimate)
    return write_estimate(system, write) | {
        "ranges": write_array(system.ranges),
        "starts": {name: write_array(each) for name, each in system.starts._asdict().items()},
        "states": [
            {
                "likelihood": write_likelihood(fit.likelihood),
                "slack": number(fit.slack),
                "rows": fit.rows,
                "rmse": number(fit.rmse),
                "r2": number(fit.r2),
            }
            for fit in system.fits
        ],
        "converged": system.converged,
    }


def _read(saved: Saved, read: ProgramReader, structure: Structure) -> SystemEstimate:
    """The kernels take the number of equations and the shapes of the arrays on trust."""
    shared, states = read_estimate(saved, read), states_of(structure)
    starts = Starts(*(read_array(saved["starts"][name]) for name in Starts._fields))
    fits = tuple(
        StateFit(
            read_likelihood(fit),
            float(fit["slack"]),
            int(fit["rows"]),
            float(fit["rmse"]),
            float(fit["r2"]),
        )
        for fit in saved["states"]
    )
    ranges, runs, count = read_array(saved["ranges"]), len(starts.times), len(states)
    shapes = [(runs,), (runs,), (runs, count), (runs, count, len(shared.values))]
    if (
        not structure.time
        or type(shared.program) is not Sum
        or (len(shared.program.args), ranges.shape) != (count, (count, 2))
        or len(fits) != len(structure.arrangement.states)
        or [each.shape for each in starts] != [*shapes, (runs, count, count)]
    ):
        raise ValueError("a system does not fit its states")
    return SystemEstimate(
        **{field.name: getattr(shared, field.name) for field in fields(Estimate)},
        time=structure.time,
        states=states,
        ranges=ranges,
        starts=starts._replace(codes=starts.codes.astype(int)),
        fits=fits,
        converged=bool(saved["converged"]),
    )
