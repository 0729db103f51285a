"""Fit models to data inside a small FPGA, or on its cycle-accurate simulation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fpgafit.golden.errors import DeviceError, InputError

if TYPE_CHECKING:
    from fpgafit.solver import Fit, Solver, solve
    from fpgafit.trainer import load_network, train

__all__ = ["DeviceError", "Fit", "InputError", "Solver", "load_network", "solve", "train"]

# Imported on first use, so that `fpgafit --help` does not wait for NumPy.
_HOMES = {
    "Fit": "solver",
    "Solver": "solver",
    "solve": "solver",
    "load_network": "trainer",
    "train": "trainer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
