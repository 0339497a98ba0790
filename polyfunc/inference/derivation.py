"""The graph of which transformation derived each program from which."""

from collections.abc import Iterable

import networkx as nx

from polyfunc.explain.text import to_text
from polyfunc.inference.present import with_digits
from polyfunc.inference.result import Finalist
from polyfunc.language.reading import arrange
from polyfunc.model.candidate import Candidate

TABLE = "table"


def derivation_graph(front: Iterable[Finalist]) -> nx.DiGraph:
    """The front and its ancestors. Nodes are formulas as text; each edge names its `move`.

    Everything descends from the node "table". Nodes of formulas have a `size`.
    """
    graph = nx.DiGraph()
    graph.add_node(TABLE)
    for finalist in front:
        lineage: list[Candidate] = [finalist.candidate]
        while lineage[-1].parent:
            lineage.append(lineage[-1].parent)
        programs = [with_digits(arrange(candidate.program), 4) for candidate in lineage[1:]]
        parent = TABLE
        for program, candidate in reversed(
            list(zip([finalist.estimate.program, *programs], lineage, strict=True))
        ):
            formula = to_text(program)
            if formula not in graph:
                graph.add_node(formula, size=program.size)
                graph.add_edge(parent, formula, move=candidate.move)
            parent = formula
    return graph
