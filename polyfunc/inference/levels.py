"""How well the rows determine the constants of each level."""

from typing import NamedTuple

import numpy as np

from polyfunc.model.levels import MixedModel


class LevelErrors(NamedTuple):
    """An entry for each level, and last one for a level that training did not see.

    Attributes:
        gains: How far each of its values falls behind when each population constant rises.
        covariances: That of its values, were the population's known.
    """

    gains: np.ndarray
    covariances: np.ndarray

    @classmethod
    def of(cls, model: MixedModel) -> LevelErrors:
        gains = model.scales[:, None] * model.gains[model.tiers]
        covariances = (
            model.variance * np.outer(model.scales, model.scales) * model.inverses[model.tiers]
        )
        unseen = np.diag([node.spread**2 for node in model.lookups])
        return cls(np.vstack([gains, 0 * gains[:1]]), np.vstack([covariances, unseen[None]]))

    def split(
        self, slopes: np.ndarray, places: list[int], codes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The two independent parts of the errors of quantities that each belong to a level.

        They are the slopes on the population's constants once the level's values have followed
        those, and the standard errors that are the level's own. The lookups are at `places`.
        """
        own = slopes[places]
        variances = np.einsum("ki,ikl,li->i", own, self.covariances[codes], own)
        return slopes - np.einsum("ki,ikp->pi", own, self.gains[codes]), np.sqrt(variances.clip(0))
