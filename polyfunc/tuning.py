import ast
import os

_V = dict(
    (k, ast.literal_eval(v)) for k, v in (s.split("=") for s in os.environ.get("T", "").split())
)


def T(name, default):
    return _V.get(name, default)
