"""The flat form of a program: one fixed-width token for each node, in postfix order.

A node's code is its arguments' code followed by its own token. It is at once the program's
identity, its sort key and the tape that the kernels run, so nothing is compiled per candidate.
"""

import struct

import numpy as np

CONSTANT, PARAMETER, COLUMN, SUM, PRODUCT, POWER, CALL = range(7)

# `operand` is a column, a primitive, or a group of tied parameters (0 for none).
TOKEN = np.dtype([("op", "i2"), ("arity", "i2"), ("operand", "i4"), ("value", "f8")])
TOKEN_BYTES = TOKEN.itemsize

token = struct.Struct("=hhid").pack
