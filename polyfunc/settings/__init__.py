"""The numbers that steer the search and the choice. They are internal, and for ablation."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from polyfunc.settings import additive, dynamics, search
from polyfunc.settings.selection import MadeUp, Noise, Policy, Prior, Reference, Rivals


@dataclass(frozen=True)
class Settings:
    off: search.Off = field(default_factory=search.Off)
    rows: search.Rows = field(default_factory=search.Rows)
    plans: search.Plans = field(default_factory=search.Plans)
    patience: search.Patience = field(default_factory=search.Patience)
    work: search.Work = field(default_factory=search.Work)
    columns: search.Columns = field(default_factory=search.Columns)
    bank: search.Bank = field(default_factory=search.Bank)
    roots: search.Roots = field(default_factory=search.Roots)
    moves: search.Moves = field(default_factory=search.Moves)
    children: search.Children = field(default_factory=search.Children)
    starts: search.Starts = field(default_factory=search.Starts)
    shapes: search.Shapes = field(default_factory=search.Shapes)
    remainders: search.Remainders = field(default_factory=search.Remainders)
    waves: search.Waves = field(default_factory=search.Waves)
    reductions: search.Reductions = field(default_factory=search.Reductions)
    levels: search.Levels = field(default_factory=search.Levels)
    probes: search.Probes = field(default_factory=search.Probes)
    templates: search.Templates = field(default_factory=search.Templates)

    noise: Noise = field(default_factory=Noise)
    prior: Prior = field(default_factory=Prior)
    policy: Policy = field(default_factory=Policy)
    reference: Reference = field(default_factory=Reference)
    made_up: MadeUp = field(default_factory=MadeUp)
    rivals: Rivals = field(default_factory=Rivals)

    prices: additive.Prices = field(default_factory=additive.Prices)
    growth: additive.Growth = field(default_factory=additive.Growth)

    paths: dynamics.Paths = field(default_factory=dynamics.Paths)
    terms: dynamics.Terms = field(default_factory=dynamics.Terms)
    systems: dynamics.Systems = field(default_factory=dynamics.Systems)


settings = Settings()


@contextmanager
def overridden(name: str, value: Any) -> Iterator[None]:
    """Change one setting, such as "prior.node", for a while and in this process only."""
    group, member = name.split(".")
    usual = getattr(settings, group)
    object.__setattr__(settings, group, replace(usual, **{member: value}))
    try:
        yield
    finally:
        object.__setattr__(settings, group, usual)
