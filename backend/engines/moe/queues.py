"""Array layouts that let NumPy cap all experts' queues at once, with no loop over them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Priorities = NDArray[np.floating]
Marks = NDArray[np.bool_]
Integers = NDArray[np.intp]


def consecutive_blocks(count: int, blocks: int) -> Integers:
    """The block (a device, say) of each of `count` items. Blocks are as equal as can be."""
    return np.arange(count) * blocks // count


def mark_highest(priority: Priorities, counts: Integers) -> Marks:
    """Mark the `counts[i]` highest entries of row i, but never -∞. Ties go to the lower index."""
    threshold = np.sort(priority)[np.arange(len(priority)), -counts][:, None]
    marked: Marks = priority >= np.maximum(threshold, np.finfo(priority.dtype).min)
    tied_rows = np.flatnonzero(np.count_nonzero(marked, axis=1) > counts)
    if len(tied_rows):
        above = priority[tied_rows] > threshold[tied_rows]
        tied = priority[tied_rows] == threshold[tied_rows]
        places_left = counts[tied_rows] - above.sum(1)
        marked[tied_rows] = above | (tied & (tied.cumsum(1) <= places_left[:, None]))
    return marked


def _padded_blocks(count: int, blocks: int) -> tuple[Integers, Marks]:
    """The members of each block, padded to rows of one length, and which entries are no padding."""
    sizes = np.bincount(consecutive_blocks(count, min(blocks, count)))
    is_member = np.arange(sizes.max()) < sizes[:, None]
    members = is_member.cumsum().reshape(is_member.shape) - 1
    return members, is_member


class ExpertQueues:
    """Rearranges a (tokens, experts) matrix into one row for each source and group of experts."""

    def __init__(self, tokens: int, experts: int, sources: int, expert_groups: int) -> None:
        self._tokens, self._is_token = _padded_blocks(tokens, sources)
        self._experts, self._is_expert = _padded_blocks(experts, expert_groups)

    def from_sizes(self, value: Callable[[int, int], int]) -> Integers:
        """Compute `value` from each queue's numbers of tokens and of experts. Returns (queues,)."""
        token_counts, expert_counts = self._is_token.sum(1), self._is_expert.sum(1)
        values = np.zeros((len(token_counts), len(expert_counts)), np.intp)
        for tokens in set(token_counts.tolist()):
            for experts in set(expert_counts.tolist()):
                of_this_size = np.outer(token_counts == tokens, expert_counts == experts)
                values[of_this_size] = value(tokens, experts)
        return values.ravel()

    def split(self, priority: Priorities) -> Priorities:
        """Turn (tokens, experts) into (queues, pairs in a queue), padding short queues with -∞."""
        # (sources, tokens of a source, groups, experts of a group)
        grid = priority.take(self._tokens, 0).take(self._experts, 2)
        grid[~self._is_token] = -np.inf
        grid[:, :, ~self._is_expert] = -np.inf
        return grid.swapaxes(1, 2).reshape(len(self._tokens) * len(self._experts), -1)

    def merge(self, kept: Marks) -> Marks:
        """Undo `split`: turn (queues, pairs in a queue) into (tokens, experts)."""
        sources, tokens_each = self._tokens.shape
        groups, experts_each = self._experts.shape
        grid = kept.reshape(sources, groups, tokens_each, experts_each).swapaxes(1, 2)
        pairs: Marks = grid[self._is_token][:, self._is_expert]
        return pairs
