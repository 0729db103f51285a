"""Registers and sums of terms, so that microcode can be written as ordinary arithmetic."""

from dataclasses import dataclass, replace

from fpgafit.hdl.solver.isa import Index, Kind, Port

i, j = Index.I, Index.J


class _Summand:
    def __neg__(self) -> "Sum":
        flipped = {Kind.PRODUCT: Kind.NEGATED, Kind.NEGATED: Kind.PRODUCT}
        return Sum(tuple(replace(term, kind=flipped[term.kind]) for term in terms_of(self)))

    def __add__(self, other: "Expression") -> "Sum":
        return Sum(terms_of(self) + terms_of(other))

    def __radd__(self, other: float) -> "Sum":
        return Sum(terms_of(other) + terms_of(self))

    def __sub__(self, other: "Expression") -> "Sum":
        return self + -other

    def __rsub__(self, other: float) -> "Sum":
        return other + -self


@dataclass(frozen=True)
class Register(_Summand):
    """A scalar, or a vector or matrix that must be indexed with `i` and `j`."""

    name: str
    rank: int = 0
    index: Index = Index.NONE

    def __getitem__(self, index: Index | tuple[Index, Index]) -> "Register":
        pairs = {(i, j): Index.IJ, (j, j): Index.JJ}
        return replace(self, index=pairs[index] if isinstance(index, tuple) else index)

    def __mul__(self, other: "Register | float") -> "Sum":
        return Sum((Term(Kind.PRODUCT, self, other),))

    def __rmul__(self, other: float) -> "Sum":
        return self * other

    def __truediv__(self, other: float) -> "Sum":
        return self * (1 / other)


@dataclass(frozen=True)
class Term:
    kind: Kind
    a: Register | Port | float
    b: Register | float = 1.0


@dataclass(frozen=True)
class Sum(_Summand):
    terms: tuple[Term, ...]

    def __mul__(self, other: Register) -> "Sum":
        """Lets `-a * b` be written without brackets."""
        (term,) = self.terms
        assert term.kind is Kind.NEGATED and term.b == 1
        return Sum((replace(term, b=other),))


Expression = _Summand | float


def terms_of(expression: Expression) -> tuple[Term, ...]:
    if isinstance(expression, Sum):
        return expression.terms
    assert isinstance(expression, Register | float | int)
    return (Term(Kind.PRODUCT, expression),)


def scalars(names: str) -> list[Register]:
    return [Register(name) for name in names.split()]


def vectors(names: str) -> list[Register]:
    return [Register(name, rank=1) for name in names.split()]


def read(port: Port, scale: Register | float = 1.0) -> Sum:
    """A port's value, times a power of two."""
    return Sum((Term(Kind.PORT, port, scale),))


def absolute(a: Register, times: Register | float = 1.0) -> Sum:
    return Sum((Term(Kind.ABSOLUTE, a, times),))


def ceiling(a: Register) -> Sum:
    return Sum((Term(Kind.CEILING, a),))


def inverse_ceiling(a: Register) -> Sum:
    return Sum((Term(Kind.INVERSE_CEILING, a),))


def inverse_root(a: Register) -> Sum:
    return Sum((Term(Kind.INVERSE_ROOT, a),))


def log2(a: Register) -> Sum:
    return Sum((Term(Kind.LOG2, a),))
