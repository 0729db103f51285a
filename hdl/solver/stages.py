"""The cycle in which a value reaches each stage of the core's pipelines."""

from amaranth.utils import exact_log2

from fpgafit.golden.solver.params import SolverParams
from fpgafit.hdl.arith.multiplier import Multiplier


class Stages:
    """`cut` is 1 in a deep pipeline and 0 otherwise: the cycles of each optional register."""

    def __init__(self, params: SolverParams) -> None:
        cut = self.cut = int(params.deep_pipeline)

        # The step unit, from the cycle in which a word issues.
        self.operands = 1 + 2 * cut
        self.raw_term = self.operands + 3 + cut
        self.port_cycles = 2 * cut  # From naming a port to its value.
        self.sum = self.raw_term + 2 + cut
        self.result = self.sum + 3
        self.reuse = self.result + 1 - cut  # A word that issues now reads the result.
        self.jump = 3 + cut

        # The sweep engine, from the cycle in which a row lane knows which row it is to read.
        self.issue = 2 + bool(params.exchange_columns)  # Cycles before that, from the start.
        self.operand = 2
        self.product = self.operand + Multiplier.LATENCY
        self.row_tree = exact_log2(params.row_lanes)
        self.column_sum = self.product + self.row_tree
        self.row_sum = self.product + exact_log2(params.column_lanes)
        self.residual = self.row_sum + 3 + cut
        self.size = self.residual + 1
        self.best = self.size + 1 + max(2 * self.row_tree, bool(params.exchange_columns))

        # A weigher, from `size`.
        self.distance = 2 + cut
        self.exponent = self.distance + Multiplier.LATENCY + cut
        self.exp_cycles = 2 + 2 * cut
        self.weight = self.exponent + self.exp_cycles + 1
        self.weighted = self.weight + Multiplier.LATENCY
        self.y = self.weighted + 1
