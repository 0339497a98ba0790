"""What does each part of the search earn? Switch it off, and count the laws recovered and the work.

    python ablation.py TABLE.csv ... [--effort 1] [--noise 0.01] [--every 3] [--only NAME,NAME]
                       [--move NAME,NAME] [--plan KIND] [--set GROUP.NAME=VALUE] [--out RUNS.jsonl]

Each --move, --plan and --set is one variant, and may be repeated. Names joined by commas are
switched off together. The laws and their judge are those of laws.py. The budget is an effort, so
the figures do not depend on the machine's load.

First comes the search as it stands, with the number of recovered laws that each move helped to
derive. A move that derived none is worth ablating. One that derived many may still be needless,
since another could take its place.
"""

import argparse
import ast
import json
import warnings
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from laws import EXACT, judge, noisy_rows, read_laws

from polyfunc import SymbolicRegressor
from polyfunc.runtime.budget import WORK_PER_EFFORT
from polyfunc.search.strategy import Search
from polyfunc.settings import overridden


class Run(NamedTuple):
    law: str
    is_recovered: bool
    effort: float
    moves: list[str]


def run(law, effort, noise, seed):
    model = SymbolicRegressor(effort=effort, random_state=seed)
    with mock.patch.object(Search, "run", autospec=True, side_effect=Search.run) as spy:
        model.fit(*noisy_rows(law, noise, seed))
    search = spy.call_args.args[0]
    candidate, moves = model.result_.front[model.result_.chosen].candidate, set()
    while candidate:
        moves.update(candidate.move.split(": "))
        candidate = candidate.parent
    is_recovered = judge(str(model.to_sympy()), law, noise) == EXACT
    return Run(law.name, is_recovered, search.work / WORK_PER_EFFORT, sorted(moves))


def switch(group):
    return lambda names: (f"no {names}", f"off.{group}", frozenset(names.split(",")))


def setting(text):
    name, value = text.split("=")
    return text, name, ast.literal_eval(value)


def table_row(label, runs, usual):
    recovered, before = ({r.law for r in each if r.is_recovered} for each in (runs, usual))
    lost, gained = (" ".join(sorted(laws)) for laws in (before - recovered, recovered - before))
    effort = sum(r.effort for r in runs)
    return f"| {label} | {len(recovered)} of {len(runs)} | {effort:.1f} | {lost} | {gained} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--effort", type=float, default=1)
    parser.add_argument("--noise", type=float, default=0)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--only", type=lambda names: names.split(","), metavar="NAMES")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=argparse.FileType("w"))
    for option, kind in (
        ("--move", switch("moves")),
        ("--plan", switch("plans")),
        ("--set", setting),
    ):
        parser.add_argument(option, type=kind, action="append", dest="variants", default=[])
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    laws = [law for table in args.tables for law in read_laws(table)[:: args.every]]
    laws = [law for law in laws if not args.only or law.name in args.only]
    if not laws:
        parser.error("no law is left to run")

    def runs(label):
        for law in laws:
            done = run(law, args.effort, args.noise, args.seed)
            if args.out:
                print(json.dumps({"variant": label, **done._asdict()}), file=args.out, flush=True)
            yield done

    usual = list(runs("as it stands"))
    print("| Move | Laws derived |\n|---|---|")
    for move, count in Counter(m for r in usual if r.is_recovered for m in r.moves).most_common():
        print(f"| {move} | {count} |")
    print("\n| Variant | Recovered | Effort spent | Lost | Gained |\n|---|---|---|---|---|")
    print(table_row("as it stands", usual, usual), flush=True)
    for label, name, value in args.variants:
        with overridden(name, value):
            print(table_row(label, list(runs(label)), usual), flush=True)


if __name__ == "__main__":
    main()
