import numpy as np

from polyfunc.language.rules import Rules
from polyfunc.schemes.calls import conditions
from polyfunc.schemes.scheme import Inputs
from tests.programs import KIND


def test_a_level_on_none_of_the_listing_rows_still_has_its_condition():
    rows = np.zeros((KIND.index + 1, 20))
    offered = conditions(KIND, Inputs([KIND], rows, Rules()))
    assert [test.args[1].value for test in offered] == list(range(len(KIND.levels)))
