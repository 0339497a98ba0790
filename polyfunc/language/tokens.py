"""The flat form of a program: one fixed-width token for each node, in postfix order.

A node's code is its arguments' code followed by its own token. It is at once the program's
identity, its sort key and the tape that the kernels run, so nothing is compiled per candidate.
"""

import struct

import numpy as np

CONSTANT, PARAMETER, COLUMN, SUM, PRODUCT, POWER, CALL, ELEMENT, INDEX, RECURRENCE = range(10)

# Folds come last. Their `operand` is the number of turns, and their `value` the first turn.
SUM_OF, PRODUCT_OF, MAX_OF, MIN_OF, ARGMAX_OF, ARGMIN_OF, STEPS_OF, CHANGE_OF = range(10, 18)

# `operand` is a column, a primitive, or a group of tied parameters (0 for none).
# A call's `value` is 1 if its primitive jumps.
TOKEN = np.dtype([("op", "i2"), ("arity", "i2"), ("operand", "i4"), ("value", "f8")])
TOKEN_BYTES = TOKEN.itemsize

token = struct.Struct("=hhid").pack
