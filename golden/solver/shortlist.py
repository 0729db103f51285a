"""Bit-exact model of the row lanes' lists of the rows that are worth pricing."""

import numpy as np
from numpy.typing import ArrayLike

from fpgafit.golden.formats import Ints
from fpgafit.golden.solver.formats import HOT_ROWS, LIST_REACH_BITS, SIZE, Scope

NO_ROW = -1


class Shortlists:
    """Each row lane's list, and the few rows of it that were highest when last seen.

    A table of rows has a column for each lane, and `NO_ROW` in its gaps. `sizes` gives each row's
    |r|, and ends with a negative entry for `NO_ROW`.
    """

    hot: Ints

    def __init__(self, sizes: Ints, lanes: int, scan_rows: int) -> None:
        count = len(sizes) - 1
        rows = np.arange(count + -count % lanes).reshape(-1, lanes)
        self.everything = np.where(rows < count, rows, NO_ROW)
        self.scan_rows = scan_rows
        self.visit(Scope.ALL, sizes, cut=SIZE.most + 1)

    def visit(self, scope: Scope, sizes: Ints, cut: int) -> int:
        """The worst row in `scope`. Among equals the lowest lane wins, then its first row."""
        if scope is Scope.HOT:
            judged = self.hot
            seen = np.vstack([self.hot, self._scan()])
        else:
            if scope is Scope.ALL:
                self._relist(sizes, cut)
            judged = seen = self.everything if scope is Scope.ALL else self.listed
            self.place = np.zeros_like(self.lengths)
        self.hot = _first(seen, -sizes[seen])[:HOT_ROWS]
        by_lane = judged.T.ravel()
        return int(by_lane[sizes[by_lane].argmax()])

    def _relist(self, sizes: Ints, cut: int) -> None:
        """List each row that reaches `cut`, or comes close to the largest before it in its lane."""
        own = sizes[self.everything]
        reach = own + sum(own >> bits for bits in LIST_REACH_BITS)
        high = (own >= cut) | (reach >= np.maximum.accumulate(own)) & (own >= 0)
        self.lengths = high.sum(axis=0)
        self.listed = _first(np.where(high, self.everything, NO_ROW), ~high)[: self.lengths.max()]

    def _scan(self) -> Ints:
        """The next stretch of each list, taken as a ring, less the rows that are hot already."""
        steps, ring = np.arange(self.scan_rows)[:, None], np.maximum(self.lengths, 1)
        rows = np.take_along_axis(self.listed, (self.place + steps) % ring, axis=0)
        self.place = (self.place + np.minimum(self.scan_rows, self.lengths)) % ring
        fresh = (steps < self.lengths) & ~(rows == self.hot[:, None]).any(axis=0)
        return np.where(fresh, rows, NO_ROW)


def _first(rows: Ints, keys: ArrayLike) -> Ints:
    """Each lane's rows, by rising key and otherwise in order."""
    return np.take_along_axis(rows, np.argsort(keys, axis=0, kind="stable"), axis=0)
