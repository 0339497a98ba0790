"""The difference scheme: what a program was a row or an element ago, and how it has changed.

Lags, differences and rates of plain columns are computed columns, on which every scheme builds.
This one adds those of other programs.
"""

from collections.abc import Iterator
from itertools import islice

from polyfunc.language import standard
from polyfunc.language.canonical import call, divide, rewrite
from polyfunc.language.history import Change
from polyfunc.language.loops import Element, Fold, Kind, Loop
from polyfunc.language.program import Column, Program, columns_of
from polyfunc.schemes.monomials import monomials
from polyfunc.schemes.scheme import Inputs, Scheme


class Difference(Scheme):
    def ingredients(self, inputs: Inputs, quota: int) -> Iterator[Program]:
        sources = [window.vector.columns[-1] for window in _windows(inputs).values()]
        programs = [call(standard.log, column) for column in sources if column.positive]
        programs += islice(monomials(sources), quota // 10)
        programs += [call(f, column) for column in sources for f in (standard.sin, standard.cos)]
        for program in programs:
            if program.args:
                yield from self.elaborations(program, inputs)

    def elaborations(self, program: Program, inputs: Inputs) -> Iterator[Program]:
        windows, read = _windows(inputs), columns_of(program)
        moving = [windows[column.index] for column in read if column.index in windows]
        is_plain = not any(isinstance(node, Loop) for node in program.nodes())
        if not (moving and is_plain) or any(column.definition for column in read):
            return
        length = len(moving[0].vector)

        def substitute(node: Program) -> Program:
            return windows.get(node.index, node) if isinstance(node, Column) else node

        change = Fold(Kind.CHANGE, range(length - 2, length), (rewrite(program, substitute),))
        yield change
        yield from (divide(change, span) for span in _time_steps(inputs))


def _windows(inputs: Inputs) -> dict[int, Element]:
    """The elements of the columns' windows, by the index of the column."""
    return {e.vector.columns[-1].index: e for e in inputs.elements if e.vector.is_window}


def _time_steps(inputs: Inputs) -> list[Column]:
    """The column of time steps, which is an input only where they are uneven."""
    return [
        column
        for column in inputs.numbers
        if isinstance(change := column.definition, Change)
        and change.word == "diff"
        and change.source is change.time
    ]
