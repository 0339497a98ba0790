"""Does a true template recover the laws that the plain search misses?

    python templates.py [--laws 20] [--effort 3] [--noise 0] [--seed 0] [--no-plain]

Each law is a random skeleton with two or three random parts. The plain search and the template
get the same rows and the same effort, of which 3 is about ten seconds. A law is recovered when the
judge of laws.py finds the chosen formula exact. With --no-plain, every law counts as missed.
"""

import argparse
import re
import time
import warnings

import numpy as np
from laws import EXACT, Law, judge, noisy_rows

from polyfunc import SymbolicRegressor

SKELETONS = (
    "f(x0)*g(x1, x2)",
    "f(x0, x1) + g(x2, x3)",
    "f(x0)*g(x1) + h(x2, x3)",
    "f(x0)*g(x1)*h(x2)",
    "f(x0, x1)/(1 + g(x2))",
    "exp(-f(x0))*g(x1, x2) + k*x3",
    "f(x0)/(g(x1) + h(x2))",
    "(f(x0) - f(x1))*g(x2, x3)",
    "sqrt(f(x0, x1) + g(x2))",
    "x0*f(x1) + x2*g(x3)",
)
# By the number of arguments, u and v. All are positive, and each c is a constant of its own.
PARTS = {
    1: (
        "u/(c + u)",
        "c + sin(2*c*u)",
        "u*exp(-c*u)",
        "c/u + c*u",
        "log(1 + c*u)",
        "1/(1 + c*u**2)",
        "exp(-c/u)",
        "sqrt(c + u**2)",
    ),
    2: (
        "u/(c + v)",
        "u*v/(u + c*v)",
        "u*exp(-c*v)",
        "sqrt(u**2 + c*v**2)",
        "c + cos(u*v/2)",
        "u**2/v + c*v",
        "log(1 + c*u/v)",
        "u/(1 + c*u*v)",
    ),
}


def generated(number, seed):
    """A template, and a law that fills it."""
    rng = np.random.default_rng([seed, number])
    template, bodies = SKELETONS[number % len(SKELETONS)], {}

    def constants(text, letter):
        return re.sub(rf"\b{letter}\b", lambda _: f"{rng.uniform(1.1, 1.9):.3f}", text)

    def filled(call):
        args = dict(zip("uv", call[2].split(", "), strict=False))
        body = bodies.setdefault(call[1], constants(rng.choice(PARTS[len(args)]), "c"))
        return "(" + re.sub(r"\b[uv]\b", lambda formal: args[formal[0]], body) + ")"

    formula = re.sub(r"\b([fgh])\(([^()]*)\)", filled, constants(template, "k"))
    variables = " ".join(f"{name}:0.3:4" for name in sorted(set(re.findall(r"x\d", template))))
    return template, Law({"name": f"law{number}", "formula": formula, "variables": variables})


def is_recovered(law, args, template=None):
    start, rows = time.process_time(), noisy_rows(law, args.noise, args.seed)
    model = SymbolicRegressor(effort=args.effort, template=template).fit(*rows)
    seconds = time.process_time() - start
    is_exact = judge(model.to_text(), law, args.noise) == EXACT
    outcome = f"{'exact' if is_exact else 'MISS'} in {seconds:.1f} s"
    print(f"  {template or 'plain'}: {outcome}: {model.to_text()}", flush=True)
    return is_exact


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--laws", type=int, default=20)
    parser.add_argument("--effort", type=float, default=3)
    parser.add_argument("--noise", type=float, default=0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-plain", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    recovered = []
    for number in range(args.laws):
        template, law = generated(number, args.seed)
        print(f"{law.name}: {law.formula}")
        if args.no_plain or not is_recovered(law, args):
            recovered.append(is_recovered(law, args, template))
    print(f"Of {args.laws} laws, {len(recovered)} were left. Templates recovered {sum(recovered)}.")


if __name__ == "__main__":
    main()
