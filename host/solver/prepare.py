"""The work done once for each matrix: scale it, factor it, and lay it out for the core."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from fpgafit import checks
from fpgafit.golden.errors import InputError
from fpgafit.golden.formats import Fixed, Floats, Ints
from fpgafit.golden.registers import Block, RegisterMap
from fpgafit.golden.solver.formats import EULER_FULL_SCALE, FULL_SCALE, GAP, SUM
from fpgafit.golden.solver.params import SAMPLE, SolverParams
from fpgafit.golden.solver.registers import (
    DEFAULT_GAP,
    DEFAULT_SWEEPS,
    Constants,
    Method,
    Norm,
    matrix_index,
    pack,
    register_map,
    unpack,
)
from fpgafit.solver import accurate

RANK_TOLERANCE = 2.0**-44
"""Directions of the scaled A that are weaker than this, against its strongest, are left out."""
_DOUBTFUL = 2.0**-49, 2.0**-36  # Columns that are plainly dependent leave no strength in between.
_SHORT_CONDITION = 2.0**11  # Up to here, a transform of one limb leaves Q orthogonal enough.
_SAFETY = 1 + 2.0**-9  # Covers the step unit's 14-bit square roots wherever a radius is used.


@dataclass(frozen=True, eq=False)
class Prepared:
    """A matrix as the core holds it: Q = -A·T, where row i of T is `transform`'s times 2**e."""

    params: SolverParams
    method: Method
    rank: int
    Q: Floats
    transform: Floats  # Limb, unknown, column.
    x_exponents: Ints
    """For b in whole LSBs, x[i] is word i of the reply times 2**x_exponents[i]."""
    constants: Constants
    x_gain: float = 1.0
    """A further factor on every x; 1 unless the method is Euler."""
    complete: bool = True
    """False if directions were left out that may be weak rather than absent."""

    def image(
        self,
        norm: Norm = Norm.LINF,
        gap: float = DEFAULT_GAP,
        max_sweeps: int = DEFAULT_SWEEPS,
        trace: bool = False,
    ) -> list[Block]:
        """The bus writes that load the matrix. `rows` marks it as whole, so it comes last."""
        registers = register_map(self.params)
        limbs, unknowns, columns = self.transform.shape
        width = self.params.max_columns
        transform = np.zeros((limbs, unknowns, width))
        transform[..., :columns] = self.transform
        return [
            registers.setting("rows", 0),
            *self._matrix_blocks(registers),
            *(
                registers.fill("transform", pack(part), limb * width**2)
                for limb, part in enumerate(transform)
            ),
            constants_block(registers, self.constants),
            registers.setting("columns", columns),
            registers.setting("unknowns", unknowns),
            registers.setting(
                "mode", norm=norm, method=self.method, trace=trace, long_transform=limbs - 1
            ),
            registers.setting("gap", min(int(gap * GAP.one), GAP.most)),
            registers.setting("max_sweeps", max_sweeps),
            registers.setting("rows", len(self.Q)),
        ]

    def _matrix_blocks(self, registers: RegisterMap) -> list[Block]:
        params, (rows, columns) = self.params, self.Q.shape
        index = matrix_index(params, rows, columns)
        words = np.zeros((params.limbs, *index.shape), np.int64)
        words[:, :rows, :columns] = _split(self.Q, params)
        # Each fold of each limb is one run of addresses.
        width = params.column_lanes
        return [
            registers.fill(
                "matrix",
                part[:, first : first + width],
                limb * params.max_entries + int(index[0, first]),
            )
            for limb, part in enumerate(words)
            for first in range(0, columns, width)
        ]


def constants_block(registers: RegisterMap, constants: Constants) -> Block:
    return registers.fill("constants", pack(astuple(constants)))


def prepare(params: SolverParams, A: Floats, b_error: float = 0.0) -> Prepared:
    """Factor A for the fast method. `b_error` is how far b may be from the truth, in LSBs."""
    _check_size(params, A)
    rows = len(A)
    scales = accurate.exponents(A, axis=0)
    scaled = np.ldexp(A, -scales)
    left, strengths, right = np.linalg.svd(scaled, full_matrices=False)
    rank = int(np.count_nonzero(strengths > RANK_TOLERANCE * strengths[0]))
    if rank == 0:
        return _nothing_to_fit(params, A)
    long = strengths[0] > _SHORT_CONDITION * strengths[rank - 1]

    # Q is computed from the rounded T, so that rounding T costs orthogonality and never accuracy.
    left, exact = left[:, :rank], -right[:rank].T / strengths[:rank]
    triangular = rank == A.shape[1]
    if triangular:
        left, exact = _triangular(left, exact)
    largest = np.abs(left).max() * (1 + (2.0**-3 if long else 2.0**-8))
    spread = _rounded(largest * np.sqrt(rows))
    exact = exact / largest
    # Each row of T is scaled so that its word of x is large but cannot overflow.
    shifts = np.frexp(np.linalg.norm(exact, axis=1) * spread)[1] - 4
    exact = np.ldexp(exact, -shifts[:, None])
    high = unpack(pack(exact))
    transform = np.stack([high, unpack(pack(exact - high))] if long else [high])
    Q = -accurate.product(scaled, np.ldexp(transform.sum(axis=0), shifts[:, None]))

    word_exponent = round(np.log2(SAMPLE.one / FULL_SCALE)) - SUM.fraction
    x_error = np.ldexp(np.abs(scaled), shifts + word_exponent).sum(axis=1).max()
    z_error = 2.0 ** (word_exponent + 2)
    error = b_error + rank * (4 * x_error + z_error) + 2.0**-18
    constants = replace(_constants(params, Q, spread, error), step=-float(triangular))
    doubtful = (strengths > _DOUBTFUL[0] * strengths[0]) & (strengths < _DOUBTFUL[1] * strengths[0])
    complete = rank == len(strengths) or not doubtful.any()
    exponents = shifts - scales + word_exponent
    return Prepared(
        params, Method.FAST, rank, Q, transform, exponents, constants, complete=complete
    )


def _triangular(basis: Floats, transform: Floats) -> tuple[Floats, Floats]:
    """Turn both so that the transform is upper triangular, which halves the work of x = T·z."""
    turn, upper = np.linalg.qr(transform[::-1].T)
    return basis @ turn[:, ::-1], upper.T[::-1, ::-1]


def as_given(params: SolverParams, A: Floats) -> Prepared:
    """Load A itself, for the published iterations."""
    _check_size(params, A)
    rows, columns = A.shape
    size = float(np.abs(A).max()) * (1 + 2.0**-10) or 1.0
    word_exponent = round(np.log2(SAMPLE.one / EULER_FULL_SCALE)) - SUM.fraction
    strengths = np.linalg.svd(np.ldexp(A, -accurate.exponents(A, axis=0)), compute_uv=False)
    return Prepared(
        params,
        Method.EULER,
        rank=int(np.count_nonzero(strengths > RANK_TOLERANCE * strengths[0])),
        Q=A / size,
        transform=-np.eye(columns)[None],
        x_exponents=np.full(columns, word_exponent),
        constants=_plain_constants(rows),
        x_gain=1 / size,
    )


def _check_size(params: SolverParams, A: Floats) -> None:
    for column, size in enumerate(np.abs(A).max(axis=0)):
        checks.workable(f"column {column} of A", size)
    if not params.holds(*A.shape):
        raise InputError(
            f"the matrix has {A.shape[0]} rows and {A.shape[1]} columns, "
            f"but this solver holds at most {params.capacity()}"
        )


def _nothing_to_fit(params: SolverParams, A: Floats) -> Prepared:
    rows, unknowns = A.shape
    Q, transform = np.zeros((rows, 1)), np.zeros((1, unknowns, 1))
    exponents = np.zeros(unknowns, np.int64)
    return Prepared(params, Method.FAST, 0, Q, transform, exponents, _plain_constants(rows))


def _plain_constants(rows: int) -> Constants:
    return Constants(1.0, 1 / rows, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0)


def _constants(params: SolverParams, Q: Floats, spread: float, error: float) -> Constants:
    rows, columns = Q.shape
    natural = spread * Q
    weakest = np.linalg.eigvalsh(natural.T @ natural / rows)[0]
    # mean|u| ≥ rms(u)³ / √mean(u⁴) by Hölder's inequality, and (q·v)⁴ ≤ ‖q‖²·(q·v)² for a unit v.
    lengths = np.square(natural).sum(axis=1)
    fourth = np.linalg.eigvalsh((natural.T * lengths) @ natural / rows)[-1]
    cut = Q - params.operand.decode(_split(Q, params)[0])
    return Constants(
        spread=spread,
        per_row=1 / rows,
        projection=-(spread**2) / rows,
        radius=_SAFETY / np.sqrt(weakest),
        radius_l1=_SAFETY * np.sqrt(fourth) / weakest**1.5,
        tilt=_SAFETY * spread * np.linalg.norm(cut, axis=1).max(),
        input_error=min(error, 2.0**20),
        boldness=_boldness(rows, columns),
    )


def _boldness(rows: int, columns: int) -> float:
    """Uniform noise has an optimum near twice its mean size; the fewer the rows, the less sure."""
    return float(np.clip(2 - 1.35 * np.sqrt(columns / rows), 1, 1.9))


def _split(Q: Floats, params: SolverParams) -> Ints:
    """Signed limbs, most significant first, each the nearest to what the others before it left."""
    bits = params.operand_bits
    whole = Fixed(bits * params.limbs, bits * params.limbs - 1).encode(Q)
    limbs = []
    for _ in range(params.limbs):
        limb = (whole + params.operand.one) % (1 << bits) - params.operand.one
        limbs.append(limb)
        whole = (whole - limb) >> bits
    return np.stack(limbs[::-1])


def _rounded(value: float) -> float:
    return float(unpack(pack(value)))
