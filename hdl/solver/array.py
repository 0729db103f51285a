"""The multiplier array, with the stored matrix in a RAM beside each multiplier."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from amaranth import Module, Mux, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from fpgafit.golden.registers import Words
from fpgafit.golden.solver.formats import PART_COLUMNS
from fpgafit.golden.solver.params import SolverParams
from fpgafit.hdl.arith.multiplier import multiply
from fpgafit.hdl.arith.ops import add_memory, delay, gather, register
from fpgafit.hdl.solver.layouts import view_layout


def load_layout(params: SolverParams) -> data.StructLayout:
    """A write to the `matrix` window."""
    return data.StructLayout(
        {
            "enable": 1,
            "column_lane": range(params.column_lanes),
            "row_lane": range(params.row_lanes),
            "tile": range(params.limbs * params.max_tiles),
            "word": params.operand_bits,
        }
    )


def pairs_layout(params: SolverParams) -> data.ArrayLayout:
    return data.ArrayLayout(params.operand_bits, -(-params.row_lanes // 2))


class Array(wiring.Component):
    """Multiplies a tile of the matrix by a step, or its transpose by weights, every cycle.

                 digits[0]  digits[1] ...
                     │          │
    weights[0] ──▶ RAM·× ──── RAM·× ──▶ Σ row_sums[0]        cycle 0  tiles
    weights[1] ──▶ RAM·× ──── RAM·× ──▶ Σ row_sums[1]        cycle 2  digits, weights
                     ▼          ▼                            cycle 4  products
            Σ column_sums[0]    Σ ...                        then a cycle for each halving

    Each multiplier takes the OR of its digit and its weight, so one of the two must be zero. Each
    row lane has its own tile address, so that it can follow its own list of rows. The exchange
    unit taps the trees early: `parts` are a row's sums of four columns, and `pairs` the low bits
    of a column's sums of two rows.
    """

    tiles: Any
    digits: Any
    weights: Any
    row_sums: Any
    column_sums: Any
    parts: Any
    pairs: Any
    load: Any

    def __init__(self, params: SolverParams, contents: Words | None) -> None:
        self.params, self.contents = params, contents
        rows, columns, operand = params.row_lanes, params.column_lanes, signed(params.operand_bits)
        product_bits = 2 * params.operand_bits
        super().__init__(
            {
                "tiles": In(data.ArrayLayout(range(params.limbs * params.max_tiles), rows)),
                "digits": In(data.ArrayLayout(operand, columns)),
                "weights": In(data.ArrayLayout(operand, rows)),
                "row_sums": Out(data.ArrayLayout(signed(product_bits + exact_log2(columns)), rows)),
                "column_sums": Out(
                    data.ArrayLayout(signed(product_bits + exact_log2(rows)), columns)
                ),
                "parts": Out(view_layout(params)["parts"].shape).array(rows),
                "pairs": Out(pairs_layout(params)).array(columns),
                "load": In(load_layout(params)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        products = []
        load = self.load
        for row, weight in enumerate(self.weights):
            # Writes pass from lane to lane, so that no wire crosses the whole array.
            if self.params.row_lanes > 1:
                load = register(m, load, "load")
            writing = load.enable & (load.row_lane == row)
            tile = register(m, Mux(writing, load.tile, self.tiles[row]), "tile")
            word = register(m, load.word, "word")
            entries = [
                self._ram(
                    m, row, column, tile, register(m, writing & (load.column_lane == column)), word
                )
                for column in range(self.params.column_lanes)
            ]
            products.append(
                [
                    multiply(m, entry, digit | weight)
                    for entry, digit in zip(entries, self.digits, strict=True)
                ]
            )
        for total, parts, terms in zip(self.row_sums, self.parts, products, strict=True):
            self._add(m, terms, total, parts, exact_log2(PART_COLUMNS))
        columns = zip(*products, strict=True)
        for total, pairs, column in zip(self.column_sums, self.pairs, columns, strict=True):
            self._add(m, column, total, pairs, 1)
        return m

    def _add(self, m: Module, terms: Sequence[Value], total: Value, taps: Any, tapped: int) -> None:
        """A tree of adders, tapped after `tapped` cycles."""
        levels = [terms]
        while len(levels[-1]) > 1:
            levels.append(gather(m, levels[-1], operator.add))
        m.d.comb += total.eq(levels[-1][0])
        if self.params.exchange_width:
            level = min(tapped, len(levels) - 1)
            for tap, value in zip(taps, levels[level], strict=True):
                m.d.comb += tap.eq(delay(m, value, tapped - level))

    def _ram(self, m: Module, row: int, column: int, tile: Any, writing: Any, word: Any) -> Any:
        params = self.params
        init: list[int] = []
        attrs: dict[str, Any] = {"no_rw_check": 1}
        if self.contents is not None:
            words = self.contents.reshape(-1, params.row_lanes, params.column_lanes)[:, row, column]
            init = (words & np.uint32((1 << params.operand_bits) - 1)).tolist()
        elif params.spram:
            attrs["ram_style"] = "huge"
        ram = add_memory(
            m,
            f"ram_{row}_{column}",
            shape=params.operand_bits,
            depth=params.limbs * params.max_tiles,
            init=init,
            attrs=attrs,
        )
        writer, reader = ram.write_port(), ram.read_port()
        m.d.comb += [
            writer.addr.eq(tile),
            writer.data.eq(word),
            writer.en.eq(writing),
            reader.addr.eq(tile),
            reader.en.eq(~writing),
        ]
        return reader.data.as_signed()
