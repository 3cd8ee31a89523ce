"""The pairs of the claim check: which are trained on, which tuned on, and which reported."""

from collections.abc import Sequence
from dataclasses import dataclass

from backend.core.contract.results import Source
from backend.core.stats import pairing
from backend.core.stats.design import Design, mean_of
from backend.engines.rappo import preferences
from backend.engines.rappo.preferences import PreferencePair


@dataclass(frozen=True)
class ClaimPairs:
    """An item of a design is an index into `held_out`, whose first pairs are `for_tuning`."""

    train: list[PreferencePair]
    held_out: list[PreferencePair]
    for_tuning: range
    source: Source

    def reported(self, seed: int) -> list[int]:
        """The items whose prompt is neither trained nor tuned on, in a random order."""
        used = {pair.prompt for pair in (*self.train, *self.held_out[: len(self.for_tuning)])}
        order = pairing.stream(seed, "reported pairs").permutation(len(self.held_out)).tolist()
        return [item for item in order if self.held_out[item].prompt not in used]

    def design(
        self, seeds: Sequence[int], items: Sequence[int], spare_seeds: Sequence[int] = ()
    ) -> Design:
        """A design on a row's first measure. Pairs that share a prompt are resampled together."""
        prompts = [pair.prompt for pair in self.held_out]
        groups = [f"prompt {prompts.index(prompts[item])}" for item in items]
        return Design(
            seeds=seeds, items=items, spare_seeds=spare_seeds, groups=groups, metric=mean_of(0)
        )


def imdb() -> ClaimPairs:
    """IMDb's pairs, of which the split `dev` is for tuning."""
    dev, test = preferences.imdb("dev"), preferences.imdb("test")
    return ClaimPairs(dev.train, dev.test + test.test, range(len(dev.test)), dev.source)


def generated() -> ClaimPairs:
    """The model-written pairs, of which none is tuned on."""
    data = preferences.generated()
    return ClaimPairs(data.train, data.test, range(0), data.source)
