"""The two ways in which fpgafit fails, and the check for optional packages."""

from importlib.util import find_spec


class InputError(ValueError):
    """The data, a file or an option cannot be used. The message names the cause."""


class DeviceError(RuntimeError):
    """A tool, a simulator or a board is missing or has failed."""


def require_extra(extra: str, *modules: str) -> None:
    """Raise `DeviceError`, naming the install command, unless `modules` can be imported."""
    for module in modules:
        if find_spec(module) is None:
            raise DeviceError(f"{module} is not installed; run: pip install 'fpgafit[{extra}]'")
