"""Split the text of a formula into words."""

import re
from enum import Enum
from typing import NamedTuple

MAX_LENGTH = 10_000


class Kind(Enum):
    NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
    SIGN = r"\*\*|[<>=!]=|[-+*/^(),<>=\[\]{}:]|(?:and|or)\b(?![^\x00-\x7f])"
    NAME = r"(?:\w|[^\x00-\x7f\s])+"
    QUOTED_NAME = r"`(?:[^`]|``)*`"
    LABEL = r'"(?:[^"\\]|\\.)*"' + r"|'[^']*'"
    END = r"\Z"


class Word(NamedTuple):
    kind: Kind
    text: str
    position: int

    @property
    def name(self) -> str:
        """The text, without the quoting of a name."""
        return self.text[1:-1].replace("``", "`") if self.kind is Kind.QUOTED_NAME else self.text

    def error(self, problem: str) -> ValueError:
        return ValueError(f"Cannot read the formula at character {self.position + 1}: {problem}.")

    def __str__(self) -> str:
        return repr(self.text) if self.text else "the end"


_WORD = re.compile(
    "|".join(f"(?P<{kind.name}>{kind.value})" for kind in Kind) + r"|(?P<stray>\S)", re.DOTALL
)


def words_of(text: str) -> list[Word]:
    """The words in order, ending with one of the kind `END`."""
    if not isinstance(text, str):
        raise TypeError(f"A formula must be text, not {type(text).__name__}.")
    words, has_tables = [], False
    for match in _WORD.finditer(text):
        has_tables |= match[0] == "{"  # they come last, and are as long as there are levels
        if match.end() > MAX_LENGTH and not has_tables:
            raise ValueError(
                f"The formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}."
            )
        word = Word(Kind.__members__.get(str(match.lastgroup), Kind.NAME), match[0], match.start())
        if word.kind is Kind.NAME and not word.text.isidentifier():
            raise word.error(f"unexpected {word}. A name with such characters goes in `backticks`")
        words.append(word)
    return words
