"""Collects microcode statements, as the words that they become."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

from fpgafit.golden.solver.formats import Weighting
from fpgafit.golden.solver.params import SolverParams
from fpgafit.hdl.solver.isa import VECTOR_PORTS, Index, Kind, Op, Order, Sink, Source, Unit, When
from fpgafit.hdl.solver.terms import Expression, Register, Term, terms_of

_DISCARD = Register("discard", index=Index.DISCARD)


@dataclass
class Word:
    """One instruction, before addresses and waits are known."""

    op: Op
    term: Term | None = None
    result: Register | None = None
    sink: Sink = Sink.NONE
    flow: dict[str, bool] = field(default_factory=lambda: {"last": True})
    target: str | None = None
    fields: dict[str, object] = field(default_factory=dict)  # Of a jump or a launch.


class Assembler:
    def __init__(self, params: SolverParams) -> None:
        self.params = params
        self.words: list[Word] = []
        self.labels: dict[str, int] = {}
        self._serial = count()

    def set(self, result: Register | None, value: Expression, sink: Sink = Sink.NONE) -> None:
        """result = value, for every index of the result, summed over j if the result has no j."""
        result = result or _DISCARD
        terms = terms_of(value)
        indices = {result.index} | {index for term in terms for index in _indices(term)}
        over_j = bool(indices & {Index.J, Index.IJ, Index.JJ})
        flow = {
            "last": True,
            "over_j": over_j,
            "sums": over_j and result.index not in (Index.J, Index.IJ, Index.JJ),
            "over_i": bool(indices & {Index.I, Index.IJ}),
            "unknowns": sink in (Sink.WORD, Sink.DRAFT, Sink.DRAFTED),
            "skips": sink is Sink.DRAFT,
        }
        self.words += [Word(Op.TERM, term, flow={}) for term in terms[:-1]]
        self.words.append(Word(Op.TERM, terms[-1], result, sink, flow))

    def send(self, sink: Sink, value: Expression) -> None:
        self.set(None, value, sink)

    def sweep(
        self, source: Source = Source.NOTHING, weighting: Weighting | None = None, limb: int = 0
    ) -> None:
        """Start a pass over the rows. The program runs on until it needs the sweep engine again."""
        command = {
            "source": source,
            "limb": limb,
            "weigh": weighting is not None,
            "weighting": weighting or 0,
        }
        self.words.append(Word(Op.LAUNCH, fields={"unit": Unit.SWEEP, "command": command}))

    def launch(self, unit: Unit) -> None:
        self.words.append(Word(Op.LAUNCH, fields={"unit": unit}))

    def order(self, order: Order) -> None:
        self.words.append(Word(Op.LAUNCH, fields={"unit": Unit.EXCHANGE, "order": order}))

    def label(self, name: str) -> None:
        assert name not in self.labels, name
        self.labels[name] = len(self.words)

    def jump(self, target: str, when: When | Expression = When.ALWAYS) -> None:
        """Jump if a flag is set, or if an expression is negative."""
        self._branch(target, when, unless=False)

    def jump_unless(self, target: str, when: When | Expression) -> None:
        self._branch(target, when, unless=True)

    @contextmanager
    def when(self, condition: When | Expression) -> Iterator[None]:
        """Run a block if a flag is set, or if an expression is negative."""
        end = f"_{next(self._serial)}"
        self.jump_unless(end, condition)
        yield
        self.label(end)

    @contextmanager
    def unless(self, condition: When | Expression) -> Iterator[None]:
        end = f"_{next(self._serial)}"
        self.jump(end, condition)
        yield
        self.label(end)

    @contextmanager
    def routine(self, name: str) -> Iterator[None]:
        """There is one return address, so a routine calls no other."""
        self.label(name)
        start = len(self.words)
        yield
        assert all(word.op is not Op.CALL for word in self.words[start:]), name
        self.words.append(Word(Op.RETURN))

    def call(self, name: str) -> None:
        self.words.append(Word(Op.CALL, target=name))

    def catch(self, handler: str) -> None:
        """From here on, an overflow goes to `handler`."""
        self.words.append(Word(Op.CATCH, target=handler))

    def _branch(self, target: str, when: When | Expression, unless: bool) -> None:
        if not isinstance(when, When):
            self.set(None, when)
            when = When.NEGATIVE
        self.words.append(Word(Op.JUMP, target=target, fields={"when": when, "unless": unless}))


def _indices(term: Term) -> list[Index]:
    if term.kind is Kind.PORT:
        return [Index.J] if term.a in VECTOR_PORTS else []
    registers = [operand for operand in (term.a, term.b) if isinstance(operand, Register)]
    assert all((r.rank == 0) == (r.index is Index.NONE) for r in registers), term
    return [register.index for register in registers]
