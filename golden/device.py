"""A core at transaction level: the register file that both golden devices build on."""

from abc import ABC, abstractmethod
from collections import deque

import numpy as np
from numpy.typing import NDArray

from fpgafit.golden.errors import DeviceError
from fpgafit.golden.registers import WORD_BYTES, Access, Image, Register, RegisterMap, Window, Words

Reply = NDArray[np.uint64]


class BusError(DeviceError):
    """The core answered a bus access with an error."""

    def __init__(self, action: str, address: int) -> None:
        super().__init__(
            f"the core refused to {action} address {address:#x}: "
            "nothing is mapped there, the value is out of range, or the core is busy"
        )
        self.address = address


class IdleError(DeviceError):
    """An exchange can never end."""

    def __init__(self) -> None:
        super().__init__("the core fell idle before it had taken every frame and sent every reply")


class Device(ABC):
    """Registers, windows and status flags that accept and refuse what the hardware does.

    Fields are read and set by key, as in `device["rows"]` or `device["status.done"] = 1`.
    A subclass takes frames in `receive` and appends its answers to `replies`.
    """

    def __init__(self, registers: RegisterMap, image: Image | None = None) -> None:
        self.map = registers
        self.windows = {name: registers.contents(name, image) for name in registers.windows}
        self.replies: deque[Reply] = deque()
        self._fields: dict[str, int] = {}
        for name, word in registers.reset_values(image).items():
            self._store(registers.registers[name], word)

    def __getitem__(self, key: str) -> int:
        return self._fields[key]

    def __setitem__(self, key: str, value: int) -> None:
        if key not in self._fields:
            raise KeyError(key)
        self._fields[key] = int(value)

    @abstractmethod
    def receive(self, frame: Words) -> None:
        """Take one whole frame from the input stream."""

    def advance(self) -> None:
        """Do the next part of a long job, clearing `status.busy` at its end."""
        self["status.busy"] = 0

    def written(self, name: str) -> None:
        """React to a write to a register or window. A command's fields are set only meanwhile."""
        if self["control.abort"]:
            self["status.busy"] = 0

    def write(self, address: int, words: Words) -> None:
        """Write consecutive words, stopping at the first that is refused."""
        while len(words):
            target = self.map.find(address)
            if target is None or not target.access.writable:
                raise self._refuse("write", address)
            if self["status.busy"] and not (isinstance(target, Register) and target.while_busy):
                raise self._refuse("write", address)
            if isinstance(target, Window):
                part = self._view(target, address, len(words))
                count = len(part)
                part[:] = words[:count]
                self.written(target.name)
            else:
                count = 1
                self._write_register(target, int(words[0]))
            address, words = address + count * WORD_BYTES, words[count:]

    def read(self, address: int, count: int) -> Words:
        """Read consecutive words, stopping at the first that is refused."""
        words: list[int] = []
        while len(words) < count:
            at = address + len(words) * WORD_BYTES
            target = self.map.find(at)
            if target is None or not target.access.readable:
                raise self._refuse("read", at)
            if isinstance(target, Register):
                words.append(target.encode({f.name: self[target.key(f)] for f in target.fields}))
            elif self["status.busy"]:
                raise self._refuse("read", at)
            else:
                words += self._view(target, at, count - len(words)).tolist()
        return np.array(words, np.uint32)

    def _write_register(self, register: Register, word: int) -> None:
        if not register.accepts(word):
            raise self._refuse("write", register.address)
        self._store(register, word)
        if self["control.clear"]:
            for flag in self.map.flags:
                self[f"status.{flag.name}"] = 0
        self.written(register.name)
        if register.access is Access.COMMAND:
            self._store(register, 0)

    def _store(self, register: Register, word: int) -> None:
        values = register.decode(word)
        self._fields |= {register.key(field): values[field.name] for field in register.fields}

    def _view(self, window: Window, address: int, count: int) -> Words:
        start = (address - window.address) // WORD_BYTES
        return self.windows[window.name][start : start + count]

    def _refuse(self, action: str, address: int) -> BusError:
        self["status.refused"] = 1
        return BusError(action, address)
