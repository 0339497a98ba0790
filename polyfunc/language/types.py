"""The types that a program's inputs and output can have."""

from enum import Enum


class Type(Enum):
    """All three travel through the kernels as floats: booleans as 0 or 1, categories as codes."""

    NUMBER = "number"
    BOOLEAN = "boolean"
    CATEGORY = "category"


TYPE_OF_ANNOTATION = {float: Type.NUMBER, bool: Type.BOOLEAN, str: Type.CATEGORY}
