"""Plot the laws that each engine recovers against time.

    python plot_race.py RESULTS.jsonl... --out race.png [--title TEXT]

The files are those that `laws.py --out` wrote for one table at one noise level, for any engines,
time limits and parts. A line counts the laws that an engine's longest run had returned by each
time. A dot is the total of a run at its time limit, so a peer that always uses its whole limit
shows as dots. As in laws.py, polyfunc's one chosen formula must be exact, while a peer's front
need only contain the law.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

RESOLUTION = 0.01  # of the recorded seconds


def read_results(paths):
    results = pd.concat([pd.read_json(path, lines=True, dtype={"law": str}) for path in paths])
    if results.duplicated(["engine", "limit", "law"]).any():
        raise SystemExit("A law appears twice for one engine and time limit: the files mix runs.")
    if (results.groupby(["engine", "limit"]).size() != results.law.nunique()).any():
        raise SystemExit("The runs cover different laws, so their counts cannot be compared.")
    is_ours = results.engine == "polyfunc"
    return results.assign(recovered=np.where(is_ours, results.exact, results.on_front))


def draw(results, title):
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes, total = figure.subplots(), results.law.nunique()
    for engine, runs in results.groupby("engine", sort=False):
        totals = runs.groupby("limit").recovered.sum()
        longest = runs[runs.limit == totals.index[-1]]
        stops_early = longest.seconds.median() < 0.9 * totals.index[-1]
        (dots,) = axes.plot(totals, "o" if stops_early else "o--", label=engine, clip_on=False)
        for limit, count in totals.items():
            axes.annotate(count, (limit, count), (7, -11), textcoords="offset points")
        if stops_early:
            times = np.sort(longest.seconds[longest.recovered].clip(lower=RESOLUTION))
            counts = np.arange(1, len(times) + 1)
            end = max([totals.index[-1], *times])
            axes.step([*times, end], [*counts, len(times)], where="post", color=dots.get_color())
    axes.set(xscale="log", xlabel="Seconds on one core", ylim=(0, 1.02 * total), title=title)
    axes.set_ylabel(f"Laws recovered, of {total}")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, loc="upper left")
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--title", default="")
    args = parser.parse_args()
    draw(read_results(args.results), args.title).savefig(args.out, dpi=150)


if __name__ == "__main__":
    main()
