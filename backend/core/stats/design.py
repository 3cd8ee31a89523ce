"""The seeds and items of a comparison, and the intervals that count the chance in both.

The interval is the paired multi-bootstrap of Sellam et al. (2021), which resamples seeds and items
at once. A percentile interval from few seeds is too narrow, since it takes their spread as known.
So it is stretched by the ratio of Student's t to the normal quantile, with Welch and
Satterthwaite's degrees of freedom for the two sources of chance.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from backend.core.stats import intervals
from backend.core.stats.intervals import Estimate

Scores = NDArray[np.float64]  # (seeds, items), or (seeds, items, measures)
Weights = NDArray[np.float64]  # (resamples, items): how often each item was drawn
SeedValues = NDArray[np.float64]  # (resamples, seeds)
Metric = Callable[[Scores, Weights], SeedValues]
_Indices = NDArray[np.intp]
FEW_UNTIED = 10


def mean(scores: Scores, weights: Weights) -> SeedValues:
    """The usual metric: each seed's mean score over the items that were drawn."""
    return np.asarray(weights @ scores.T / weights.sum(1, keepdims=True))


def mean_of(*measures: int) -> Metric:
    """The usual metric for scores that hold several measures of an item, averaged over these."""
    return lambda scores, weights: mean(scores[..., measures].mean(-1), weights)


def log_mean_of(*measures: int) -> Metric:
    """The logarithm of each measure's mean, averaged. A difference of 0.05 is about 5%."""
    return lambda scores, weights: np.mean(
        [np.log(mean(scores[..., measure], weights)) for measure in measures], axis=0
    )


@dataclass(frozen=True, kw_only=True)
class Design:
    """What every method is scored on. A method with no chance in it has one seed.

    Items with the same label in `groups`, such as one person's, are resampled together. With
    `fresh_items`, each seed draws items of its own, so the seeds alone hold all of the chance.
    `spare_seeds` are further runs for the negative control. A `metric` that is not a mean is
    computed again for each resample.

    Resampling cannot see a difference that no item in a small sample shows. So with `wary_of_ties`,
    a difference on which most groups are tied reaches at least `unseen_share` to each side.
    """

    seeds: Sequence[int]
    items: Sequence[int]
    spare_seeds: Sequence[int] = ()
    groups: Sequence[str] = ()
    fresh_items: bool = False
    metric: Metric = mean
    wary_of_ties: bool = False

    @property
    def group_of(self) -> _Indices:
        """The number of each item's group, in the order of their sorted labels."""
        return np.unique(self.groups or range(len(self.items)), return_inverse=True)[1]

    @property
    def unseen_share(self) -> float:
        """The share of all groups that may be of a kind that none here is, by the rule of three."""
        return 3 / (int(self.group_of.max()) + 1)

    def with_fixed_items(self) -> "Design":
        """The design whose intervals count the chance in the seeds alone."""
        return Design(seeds=self.seeds, items=self.items, fresh_items=True, metric=self.metric)

    def value(self, scores: Scores) -> float:
        """One method's metric, averaged over seeds."""
        return float(self.metric(scores, np.ones((1, len(self.items)))).mean())

    def estimate(self, scores: Scores) -> Estimate:
        """One method's metric, with its interval."""
        return self._interval(lambda weights: self.metric(scores, weights))

    def difference(self, first: Scores, second: Scores, without: int | None = None) -> Estimate:
        """The first method's metric minus the second's, perhaps `without` one group of items."""

        def lead(weights: Weights) -> SeedValues:
            return self.metric(first, weights) - self.metric(second, weights)

        found = self._interval(lead, without)
        if not self.wary_of_ties or self.fresh_items or found.low is None or found.high is None:
            return found
        one_left_out = 1 - np.eye(int(self.group_of.max()) + 1)
        if len(one_left_out) < 2 or not _are_mostly_tied(
            lead(one_left_out[:, self.group_of]).mean(1)
        ):
            return found
        low, high = found.value - self.unseen_share, found.value + self.unseen_share
        return replace(found, low=min(found.low, low), high=max(found.high, high))

    def _interval(
        self, by_seed: Callable[[Weights], SeedValues], without: int | None = None
    ) -> Estimate:
        group_of = self.group_of
        total = int(group_of.max()) + 1
        groups = np.delete(np.arange(total), [] if without is None else without)
        kept = _counts(groups[None], total)
        (values,) = by_seed(kept[:, group_of])
        if self.fresh_items or len(groups) < 2:
            return intervals.student_t(values)

        def statistic(drawn: _Indices, seeds: _Indices | None = None, axis: int = -1) -> SeedValues:
            resampled = by_seed(_counts(drawn, total)[:, group_of])
            if seeds is not None:
                resampled = np.take_along_axis(resampled, seeds, axis)
            return np.asarray(resampled.mean(axis))

        # Each source's share of the variance, by the jackknife.
        one_left_out = by_seed((kept - np.eye(total)[groups])[:, group_of]).mean(1)
        samples, variances = [groups], [(len(groups) - 1) * one_left_out.var()]
        if len(values) > 1:
            samples.append(np.arange(len(values)))
            variances.append(values.var(ddof=1) / len(values))
        counts = [len(sample) for sample in samples]
        with warnings.catch_warnings(action="ignore", category=stats.DegenerateDataWarning):
            low, high = stats.bootstrap(
                samples,
                statistic,
                n_resamples=intervals.RESAMPLES,
                vectorized=True,
                method="percentile",
                rng=np.random.default_rng(0),
            ).confidence_interval
        informative = [_informative_groups(one_left_out), *counts[1:]]
        value, stretch = float(values.mean()), _stretch(variances, informative)
        if not np.isfinite([low, high]).all():  # the metric is undefined on some resample
            return Estimate(value, None, None, min(counts))
        low, high = (value + stretch * float(end - value) for end in (low, high))
        return Estimate(value, low, high, min(counts))


def _counts(drawn: _Indices, total: int) -> Weights:
    """How often each of `total` groups stands in each row of `drawn`."""
    cells = drawn + total * np.arange(len(drawn))[:, None]
    return np.bincount(cells.ravel(), minlength=len(drawn) * total).reshape(-1, total).astype(float)


def _informative_groups(one_left_out: NDArray[np.float64]) -> int:
    """How many groups tell of the spread: all, unless most are tied and only a few are not.

    If two methods differ on four questions of 200, chance puts all four on one side once in 16
    times. The interval must then be as wide as one from four items.
    """
    total = len(one_left_out)
    if not _are_mostly_tied(one_left_out):
        return total
    # With under four, the percentiles already reach the tie.
    return min(max(_untied(one_left_out), 4), total)


def _untied(one_left_out: NDArray[np.float64]) -> int:
    return len(one_left_out) - int(np.unique(one_left_out.round(12), return_counts=True)[1].max())


def _are_mostly_tied(one_left_out: NDArray[np.float64]) -> bool:
    return _untied(one_left_out) < min(FEW_UNTIED, len(one_left_out) / 2)


def _stretch(variances: Sequence[float], counts: Sequence[int]) -> float:
    """The factor that makes a 95% percentile interval as wide as Student's."""
    if not (total := sum(variances)) > 0:
        return 1.0
    share, n = np.divide(variances, total), np.array(counts)
    freedom = 1 / np.sum(share**2 / (n - 1))
    too_narrow = np.sqrt(np.sum(share * (n - 1) / n))  # the bootstrap divides by n, not n − 1
    return float(special.stdtrit(freedom, 0.975) / special.ndtri(0.975) / too_narrow)
