"""What a search or a stepwise selection found. It keeps no rows."""

from dataclasses import dataclass

from polyfunc.inference.effects import Effect
from polyfunc.inference.estimate import Estimate
from polyfunc.inference.held_out import HeldOutError
from polyfunc.inference.rivals import Rival
from polyfunc.model.candidate import Candidate


@dataclass(frozen=True)
class Finalist:
    """A formula on the front.

    Attributes:
        length: Its description length, in nats above the chosen one's.
        is_model: Whether a smooth surface describes the table much better.
        name: That of its standard shape, or "guess".
        effects: One for each of its terms. A file of format version 1 has none.
        is_cut_off: Whether `max_size` kept out terms that the rows support.
    """

    estimate: Estimate
    length: float
    candidate: Candidate
    is_model: bool = False
    name: str = ""
    effects: tuple[Effect, ...] = ()
    held_out: HeldOutError = HeldOutError()  # noqa: RUF009
    is_cut_off: bool = False


@dataclass(frozen=True)
class Result:
    """The best formula of each size, smallest first, and the doubt about the chosen one.

    Attributes:
        chosen: Its place in `front`.
        rivals: The likeliest first. The chosen formula is among them.
        copies: How many rows of the table were copies of others.
    """

    front: tuple[Finalist, ...]
    chosen: int
    rivals: tuple[Rival, ...]
    copies: int = 0

    @property
    def estimate(self) -> Estimate:
        return self.front[self.chosen].estimate
