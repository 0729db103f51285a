"""Gives registers their addresses, and turns assembled words into ROM contents."""

from dataclasses import dataclass, fields
from typing import Any

from amaranth.utils import ceil_log2

from fpgafit.golden.solver.registers import Constants, pack, unpack
from fpgafit.hdl.solver import schedule
from fpgafit.hdl.solver.assembler import Assembler, Word
from fpgafit.hdl.solver.isa import PC_BITS, Op, Port
from fpgafit.hdl.solver.stages import Stages
from fpgafit.hdl.solver.terms import Register

TRANSFORM = (Register("transform_high", rank=2), Register("transform_low", rank=2))
"""The `transform` window is the bottom of the register file."""
CONSTANTS = {field.name: Register(f"constants.{field.name}") for field in fields(Constants)}


@dataclass(frozen=True)
class Program:
    words: list[dict[str, Any]]
    flows: list[dict[str, bool]]
    labels: dict[str, int]
    constants_address: int
    """Where the `constants` window lies in the register file."""
    literals: dict[int, int]
    """The register file's contents at configuration, by address."""
    address_bits: int


def link(code: Assembler) -> Program:
    assert len(code.words) <= 1 << PC_BITS
    columns = code.params.max_columns
    operands = [
        operand
        for word in code.words
        if word.term
        for operand in (word.term.a, word.term.b, word.result)
        if isinstance(operand, Register | float | int)
    ]
    ranks = {r.name: r.rank for r in (*TRANSFORM, *operands) if isinstance(r, Register)}
    numbers = list(dict.fromkeys(float(n) for n in operands if not isinstance(n, Register)))
    assert all(unpack(pack(number)) == number for number in numbers)

    # An index is ORed into an address, so each array is aligned to its size.
    addresses: dict[str | float, int] = {}
    end = 0
    for name in sorted((name for name in ranks if ranks[name]), key=lambda name: -ranks[name]):
        addresses[name], end = end, end + columns ** ranks[name]
    loaded = [register.name for register in CONSTANTS.values()]
    constants_address = end + -end % (1 << ceil_log2(len(loaded)))
    keys: list[str | float] = [*loaded, *(name for name in ranks if not ranks[name]), *numbers]
    singles = dict.fromkeys(keys)
    addresses |= {key: constants_address + place for place, key in enumerate(singles)}

    waits = schedule.waits(code.words, code.labels, Stages(code.params))
    return Program(
        words=[
            {
                "op": word.op,
                "wait": wait,
                "join": schedule.joins(word),
                "body": _body(word, addresses, code.labels),
            }
            for word, wait in zip(code.words, waits, strict=True)
        ],
        flows=[word.flow for word in code.words],
        labels=code.labels,
        constants_address=constants_address,
        literals={addresses[number]: int(pack(number)) for number in numbers},
        address_bits=ceil_log2(constants_address + len(singles)),
    )


def _body(word: Word, addresses: dict[str | float, int], labels: dict[str, int]) -> dict[str, Any]:
    def operand(value: Register | Port | float) -> dict[str, int]:
        if isinstance(value, Register):
            return {"address": addresses[value.name], "index": value.index.value}
        return {"address": value.value if isinstance(value, Port) else addresses[float(value)]}

    if word.term:
        term = {"a": operand(word.term.a), "b": operand(word.term.b), "kind": word.term.kind}
        stored = {"result": operand(word.result), "sink": word.sink} if word.result else {}
        return {"term": term | stored}
    if word.op is Op.LAUNCH:
        return {"launch": word.fields}
    return {"jump": {"target": labels[word.target] if word.target else 0, **word.fields}}
