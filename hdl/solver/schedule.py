"""Works out how long each word must wait, so that the hardware needs no hazard logic."""

from collections.abc import Iterator

from fpgafit.hdl.solver.assembler import Word
from fpgafit.hdl.solver.isa import REPLIES, RESULT_PORTS, Op, Port, Sink, Unit, When
from fpgafit.hdl.solver.stages import SEARCH_LEAD, Stages
from fpgafit.hdl.solver.terms import Register

_SUM, _OVERFLOW, _SINKS, _SEARCH = "<sum>", "<overflow>", "<sinks>", "<search>"
_UNSEEN = (Sink.NONE, Sink.DRAFT, *REPLIES)
"""Sinks that no engine reads."""

Pending = dict[str, int]
"""For each result in flight, the cycles from the last issue until it can be used."""


def waits(words: list[Word], labels: dict[str, int], stages: Stages) -> list[int]:
    """The wait of each word: the longest that any path through the program calls for.

    A loop counts as one turn, its shortest. An overflow drains the pipeline before it is handled.
    """
    arriving: list[Pending] = [{} for _ in words]
    result = [0] * len(words)
    settled = False
    while not settled:
        settled = True
        for place, word in enumerate(words):
            result[place] = max((arriving[place].get(name, 0) for name in _needs(word)), default=0)
            elapsed = max(result[place], 1)
            leaving = {name: left - elapsed for name, left in arriving[place].items()} | _makes(
                word, stages
            )
            for successor, jumped in _successors(place, words, labels):
                for name, left in leaving.items():
                    # A jump takes cycles of its own, which may be all that is needed.
                    if left > max(arriving[successor].get(name, 0), stages.jump * jumped):
                        arriving[successor][name] = left
                        settled = False
    return result


def joins(word: Word) -> bool:
    """Whether a word must wait for the sweep engine and the exchange unit to finish."""
    if word.op is Op.LAUNCH:
        return True
    if word.term and isinstance(word.term.a, Port):
        return word.term.a in RESULT_PORTS
    if word.op is Op.JUMP:
        return word.fields["when"] in (When.FOUND, When.LOST)
    # The search's settings are sent while b arrives, which keeps the sweep engine busy.
    return word.sink not in (*_UNSEEN, Sink.TOLERANCE, Sink.BUDGET, Sink.TRIANGULAR)


def _needs(word: Word) -> list[str]:
    if word.op is Op.CATCH:
        return [_OVERFLOW]
    if word.op is Op.LAUNCH:
        unit = word.fields["unit"]
        return [_SINKS] * (unit is Unit.SWEEP) + [_SEARCH] * (unit is Unit.EXCHANGE)
    if word.term:
        return [r.name for r in (word.term.a, word.term.b) if isinstance(r, Register)]
    return [_SUM] if word.fields.get("when") is When.NEGATIVE else []


def _makes(word: Word, stages: Stages) -> Pending:
    if word.result is None:
        return {}
    made = {word.result.name: stages.reuse, _SUM: stages.sum, _OVERFLOW: stages.sum + 2}
    if word.sink not in _UNSEEN:
        made[_SINKS] = stages.sum + stages.cut
        made[_SEARCH] = made[_SINKS] - SEARCH_LEAD
    return made


def _successors(
    place: int, words: list[Word], labels: dict[str, int]
) -> Iterator[tuple[int, bool]]:
    word = words[place]
    if word.op is Op.RETURN:
        for caller, other in enumerate(words):
            if other.op is Op.CALL and other.target:
                routine = words[labels[other.target] :]
                if next(each for each in routine if each.op is Op.RETURN) is word:
                    yield caller + 1, True
    elif word.op in (Op.JUMP, Op.CALL) and word.target:
        yield labels[word.target], True
        if word.op is Op.JUMP and word.fields["when"] is not When.ALWAYS:
            yield place + 1, False
    else:
        yield place + 1, False
