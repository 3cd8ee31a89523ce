"""Costly intermediate values, kept in a worker's memory from one job to the next."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

from backend.core.contract.results import Steps

T = TypeVar("T")


class Memo(Generic[T]):
    """A least-recently-used cache. `through` stores what a generator returns."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: OrderedDict[Hashable, T] = OrderedDict()

    def get(self, key: Hashable) -> T | None:
        """The value kept under `key`, if any. Do not change it."""
        if key in self._values:
            self._values.move_to_end(key)
        return self._values.get(key)

    def put(self, key: Hashable, value: T) -> T:
        """Keep a value, dropping the least recently used, and return it."""
        self._values[key] = value
        if len(self._values) > self._size:
            self._values.popitem(last=False)
        return value

    def through(self, key: Hashable, work: Steps[T]) -> Steps[T]:
        """The value kept under `key`, or else what the work gives, which is then kept."""
        found = self.get(key)
        return self.put(key, (yield from work)) if found is None else found
