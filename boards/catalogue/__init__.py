"""Every board that fpgafit builds for. Each module here lists its own in `BOARDS`."""

from importlib import import_module
from pkgutil import iter_modules

from fpgafit.boards.board import Board

BOARDS: dict[str, Board] = {
    board.name: board
    for module in iter_modules(__path__)
    for board in import_module(f"{__name__}.{module.name}").BOARDS
}
