"""The `golden` device: a bit-exact model behind the transport interface."""

import time
from collections.abc import Sequence

from fpgafit.golden.device import Device, IdleError, Reply
from fpgafit.golden.registers import Words, as_words


class GoldenTransport:
    """Runs a golden device in this process."""

    def __init__(self, device: Device) -> None:
        self.device = device

    def write(self, address: int, words: Words) -> None:
        self.device.write(address, as_words(words))

    def read(self, address: int, count: int) -> Words:
        return self.device.read(address, count)

    def exchange(self, frames: Sequence[Words], replies: int) -> list[Reply]:
        device = self.device
        for frame in frames:
            self.wait(float("inf"))  # A busy core holds its input stream back.
            device.receive(as_words(frame))
        while len(device.replies) < replies:
            if not device["status.busy"]:
                raise IdleError
            device.advance()
        return [device.replies.popleft() for _ in range(replies)]

    def wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self.device["status.busy"]:
            self.device.advance()
            if time.monotonic() >= deadline:
                break
        return not self.device["status.busy"]

    def close(self) -> None:
        """Nothing is held."""
