"""Added primitives as a scheme: calls on columns and small programs, with fitted constants."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, permutations, product, zip_longest
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import Screen, orthonormal_basis, unit_rows
from polyfunc.language.canonical import add, multiply, split_term
from polyfunc.language.program import Call, Column, Parameter, Program
from polyfunc.language.standard import STANDARD
from polyfunc.language.types import Type
from polyfunc.schemes.calls import arguments, conditions
from polyfunc.schemes.pursuit import pursue
from polyfunc.schemes.scheme import Derived, Inputs, Scheme
from polyfunc.schemes.usage import Usage, usages
from polyfunc.settings import settings


class Application(NamedTuple):
    """A usage with its data. Only its constants are still open."""

    usage: Usage
    args: tuple[Program, ...]


class Custom(Scheme):
    def ingredients(self, inputs: Inputs, quota: int) -> Iterator[Program]:
        calls = (
            program
            for application in _applications(inputs)
            for program in _grid(application, inputs, _grid_size(application, quota, inputs))
        )
        return islice(calls, quota)

    def elaborations(self, program: Program, inputs: Inputs) -> Iterator[Program]:
        single = [u for u in _usages(inputs) if _kinds(u) == [program.type]]
        for usage in single:
            count = settings.starts.elaborations // len(single)
            yield from _grid(Application(usage, (program,)), inputs, count)

    def starts(self, inputs: Inputs, sample: Sample, screen: Screen) -> Iterator[list[Derived]]:
        """Scan each call's constants finely: from a coarse grid, a fit can miss a narrow basin."""
        applications = _applications(inputs)
        simplest = list(islice(applications, settings.starts.scans))
        if not simplest:
            return
        factors = min(2 * len(inputs.numbers) ** 2, settings.starts.scan_factors)
        scanner = _Scanner(inputs, sample, screen, screen.shifts.programs[: 1 + factors])
        terms = scanner.best_terms(simplest)
        yield _starts(terms, sample, screen)
        # A law may multiply two calls.
        best = terms[: settings.starts.kept // 2]
        calls = [f for term in best for f in split_term(term)[1] if type(f) is Call]
        if calls:
            products = _Scanner(inputs, sample, screen, calls).best_terms(simplest)
            yield _starts(products, sample, screen)
        for _ in range(settings.starts.later_batches):
            yield _starts(
                scanner.best_terms(islice(applications, settings.starts.scans)), sample, screen
            )


def _starts(terms: list[Program], sample: Sample, screen: Screen) -> list[Derived]:
    programs = [_regressed(term, sample) for term in terms]
    for term in terms[: settings.starts.pursued]:
        programs += pursue(screen, sample.columns, sample.target, sample.unit_weights, [term])
    return [Derived("call a user's primitive", program) for program in programs]


def _usages(inputs: Inputs) -> list[Usage]:
    added = (primitive for primitive in inputs.rules.primitives if primitive not in STANDARD)
    return [usage for turn in zip_longest(*map(usages, added)) for usage in turn if usage]


def _kinds(usage: Usage) -> list[Type]:
    return [usage.primitive.inputs[place] for place in usage.data]


def _applications(inputs: Inputs) -> Iterator[Application]:
    """The usages take turns, each on its simplest data first."""
    each = [_applications_of(usage, inputs) for usage in _usages(inputs)]
    return filter(None, chain.from_iterable(zip_longest(*each)))


def _applications_of(usage: Usage, inputs: Inputs) -> Iterator[Application]:
    kinds = _kinds(usage)
    count, tests = kinds.count(Type.NUMBER), []
    if count < len(kinds):
        columns = sorted(inputs.columns, key=lambda column: column.type is Type.NUMBER)
        tests = [test for column in columns for test in conditions(column, inputs)]
    for numbers in _numbers(inputs, count):
        for truths in product(tests, repeat=len(kinds) - count):
            pools = {Type.NUMBER: iter(numbers), Type.BOOLEAN: iter(truths)}
            yield Application(usage, tuple([next(pools[kind]) for kind in kinds]))


def _numbers(inputs: Inputs, count: int) -> Iterator[Sequence[Program]]:
    """Distinct columns, and then a small program in place of one of them."""
    yield from permutations(inputs.numbers, count)
    for argument in arguments(inputs) if count else ():
        if not isinstance(argument, Column):
            for others, place in product(permutations(inputs.numbers, count - 1), range(count)):
                yield (*others[:place], argument, *others[place:])


def _grid_size(application: Application, quota: int, inputs: Inputs) -> int:
    """Calls on columns share half of the bank. The rest get a few points each."""
    freedom = application.usage.freedom
    if any(arg.args for arg in application.args):
        return 3 * freedom
    share = quota // (2 * len(_usages(inputs)) * len(inputs.columns))
    return min(max(share, 3 * freedom), 24 * freedom**2)


def _even_points(count: int, dimensions: int) -> np.ndarray:
    """Points that fill the unit cube evenly, however many are taken (a Kronecker sequence)."""
    ratio = 2.0
    for _ in range(20):
        ratio = (1 + ratio) ** (1 / (dimensions + 1))
    steps = ratio ** -np.arange(1.0, dimensions + 1)
    return (0.5 + np.arange(max(count, 1) if dimensions else 1)[:, None] * steps) % 1


def _grid(application: Application, inputs: Inputs, count: int) -> Iterator[Program]:
    usage, args = application
    values = inputs.values(args[usage.leading])
    if np.isfinite(values).all():
        for constants in usage.constants(_even_points(count, usage.freedom), values).tolist():
            yield usage.program(args, constants)


def _regressed(term: Program, sample: Sample) -> Program:
    """The best `a + b*term`."""
    design = np.array([np.ones(len(sample)), evaluate(term, sample.columns)]) * sample.unit_weights
    scales = np.abs(design).max(axis=1, keepdims=True)
    solution = np.linalg.lstsq(np.nan_to_num(design / scales).T, sample.residuals(np.zeros(1)))[0]
    intercept, slope = (solution / scales[:, 0]).tolist()
    return add(Parameter(intercept), multiply(Parameter(slope), term))


class _Scanner:
    """Finds the constants, and a factor, with which a call adds most to a linear model."""

    def __init__(
        self, inputs: Inputs, sample: Sample, screen: Screen, factors: Sequence[Program]
    ) -> None:
        self.rules, self.sample, self.screen, self.factors = inputs.rules, sample, screen, factors
        self.rng = np.random.default_rng(zlib.crc32(sample.target.tobytes()))
        self.weighted = unit_rows(evaluate_all(factors, sample.columns) * sample.unit_weights)
        linear = sample.columns[[column.index for column in inputs.numbers]]
        linear = linear if 8 * len(linear) < len(sample) else linear[:0]
        basis = orthonormal_basis(np.vstack([np.ones(len(sample)), linear]) * sample.unit_weights)
        target = sample.residuals(np.zeros(1))
        axes = np.vstack([target - (basis @ target) @ basis, basis])
        self.axes = (self.weighted[:, None] * axes).reshape(-1, len(sample)).astype(np.float32)

    def best_terms(self, applications: Iterable[Application]) -> list[Program]:
        found = sorted(filter(None, map(self._best, applications)), key=lambda pair: -pair[0])
        return [term for _, term in found if self.rules.admits_part(term)][: settings.starts.kept]

    def _best(self, application: Application) -> tuple[float, Program] | None:
        usage, args = application
        data = evaluate_all(args, self.sample.columns)
        if not np.isfinite(data).all():
            return None
        points = _even_points(settings.starts.scan_points, usage.freedom)
        points = (points + self.rng.random(usage.freedom)) % 1
        for width in (*settings.starts.zooms, 0.0) if usage.freedom else (0.0,):
            constants = usage.constants(points, data[usage.leading])
            gains = self._gains(self._values(usage, data, constants))
            point, factor = np.unravel_index(gains.argmax(), gains.shape)
            box = _even_points(settings.starts.zoom_points, usage.freedom) - 0.5
            points = (points[point] + width * box).clip(0, 1)
        if not gains[point, factor] > 0:
            return None
        term = multiply(usage.program(args, constants[point].tolist()), self.factors[int(factor)])
        return float(gains[point, factor]), term

    def _values(self, usage: Usage, data: np.ndarray, constants: np.ndarray) -> np.ndarray:
        """The call's values at each row of constants, from one program on a stacked table."""
        kinds = usage.primitive.inputs
        table = np.empty((len(kinds), len(constants), len(self.sample)))
        table[list(usage.data)] = data[:, None]
        table[list(usage.roles)] = constants.T[: len(usage.roles), :, None]
        if usage.stretched:
            table[usage.data[usage.leading]] *= constants[:, -1:]
        program = Call(usage.primitive, tuple(Column(k, "", kind) for k, kind in enumerate(kinds)))
        values = evaluate(program, table.reshape(len(kinds), -1))
        per_value = settings.work.scanned_value + len(self.axes) / 30
        self.screen.work += settings.work.scan + values.size * per_value
        return unit_rows(values.reshape(len(constants), -1))

    def _gains(self, values: np.ndarray) -> np.ndarray:
        """The fall in the loss for each row of values and each factor."""
        products = (values @ self.axes.T).reshape(len(values), len(self.factors), -1)
        whole = values**2 @ (self.weighted**2).T
        new = whole - (products[..., 1:] ** 2).sum(axis=2)
        return np.where(new > 1e-4 * whole, products[..., 0] ** 2 / new, 0.0)
