"""Transactions with their answers: recorded from a golden device, and replayed on hardware."""

from typing import Any, NamedTuple

from fpgafit.golden.device import BusError

REFUSED = "refused"


class Step(NamedTuple):
    """A transport's method, or "reset" after some cycles, or a look at "irq"."""

    action: str
    arguments: tuple[Any, ...]
    answer: Any
    label: str


def perform(transport: Any, action: str, arguments: tuple[Any, ...], last_word_mask: int) -> Any:
    """Call a transport's method, and return its answer as plain numbers."""
    try:
        answer = getattr(transport, action)(*arguments)
    except BusError:
        return REFUSED
    if action == "wait":
        return answer or perform(transport, action, arguments, last_word_mask)
    if action == "exchange":
        return [[*reply[:-1].tolist(), int(reply[-1]) & last_word_mask] for reply in answer]
    return None if answer is None else answer.tolist()
