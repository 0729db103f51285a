"""The `sim` device: a core's RTL, compiled and clocked cycle by cycle."""

import ctypes
import time
import weakref
from collections.abc import Sequence

import numpy as np

from fpgafit.golden.device import BusError, IdleError, Reply
from fpgafit.golden.errors import DeviceError
from fpgafit.golden.registers import BUSY, RESET_CYCLES, STATUS, WORD_BYTES, Words, as_words
from fpgafit.sim.compiler import compile_core

SLICE = 4096
"""Cycles or bus words for each call into the library; Ctrl-C is seen between calls."""


class CompiledCore:
    """A transport to the core class `name` (`module:class`). Its clock runs only during calls."""

    def __init__(self, name: str, params: object) -> None:
        self._library = ctypes.CDLL(str(compile_core(name, params)))
        self._library.bench_open.restype = ctypes.c_void_p
        self._bench = ctypes.c_void_p(self._library.bench_open())
        self._release = weakref.finalize(self, self._library.bench_close, self._bench)
        self.reset()

    @property
    def cycles(self) -> int:
        """Clock cycles simulated so far."""
        return self._call("cycles")

    def write(self, address: int, words: Words) -> None:
        self._access("write", address, as_words(words))

    def read(self, address: int, count: int) -> Words:
        words = np.zeros(count, np.uint32)
        self._access("read", address, words)
        return words

    def exchange(self, frames: Sequence[Words], replies: int) -> list[Reply]:
        try:
            self._call("want", replies)
            for frame in map(as_words, frames):
                self._call("queue", frame, len(frame))
            was_idle = False
            while self._call("exchanging"):
                moved = self._call("exchange", SLICE)
                if was_idle and not moved:
                    raise IdleError
                was_idle = not moved and bool(self._call("poll", STATUS, BUSY, 0))
        finally:
            self._call("cancel")
        lengths = np.zeros(replies, np.uint64)
        words = np.zeros(self._call("fetch", replies, 0, 0), np.uint64)
        self._call("fetch", replies, lengths, words)
        return np.split(words, lengths.cumsum().astype(int))[:-1]

    def wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not self._call("poll", STATUS, BUSY, SLICE):
            if time.monotonic() >= deadline:
                return False
        return True

    def reset(self, cycles: int = RESET_CYCLES, after: int = 0) -> None:
        """Let `after` cycles pass, then hold `rst`."""
        self._call("reset", after, cycles)

    def close(self) -> None:
        self._release()

    def _access(self, action: str, address: int, words: Words) -> None:
        for start in range(0, len(words), SLICE):
            part, at = words[start : start + SLICE], address + start * WORD_BYTES
            done = self._call("access", action == "write", at, part, len(part))
            if done < len(part):
                raise BusError(action, at + done * WORD_BYTES)

    def _call(self, name: str, *arguments: int | np.ndarray) -> int:
        """Every function takes the bench, then 64-bit integers and pointers to arrays."""
        if not self._release.alive:
            raise DeviceError("the simulated core has been closed")
        function = getattr(self._library, f"bench_{name}")
        function.restype = ctypes.c_uint64
        # Converted here, because ctypes would report a Ctrl-C during its own conversion as a fault.
        passed = [
            ctypes.c_void_p(a.ctypes.data) if isinstance(a, np.ndarray) else ctypes.c_uint64(a)
            for a in arguments
        ]
        return int(function(self._bench, *passed))
