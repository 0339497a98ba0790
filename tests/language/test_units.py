import pint
import pytest

from polyfunc.language.units import pint_unit


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("pH", ""),
        ("pKa", ""),
        ("mV/pH", "mV"),
        ("pcs/h", "1/h"),
        ("pct", "%"),
        ("kW/cfm", "kW*min/ft**3"),
        ("picohenry", "picohenry"),
        ("pF", "picofarad"),
    ],
)
def test_an_abbreviation_means_what_people_mean_by_it(text, meant):
    assert pint_unit(text) == pint.Unit(meant)


@pytest.mark.parametrize("text", ["ppt", "Nm", "Nm**2/kg**2", "a.u."])
def test_an_ambiguous_abbreviation_is_refused(text):
    with pytest.raises(ValueError, match="is ambiguous"):
        pint_unit(text)
