"""Loads a bitstream into a board, through openFPGALoader."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from fpgafit.boards.board import Board
from fpgafit.boards.tools import ToolError, run_tool
from fpgafit.golden.errors import DeviceError

LOADER = "openFPGALoader"

USB_PERMISSION_ADVICE = (
    f"install {LOADER}'s udev rules, add yourself to the plugdev group, and plug the board in again"
)
_EXPLANATIONS = {
    "device not found": "no {board} was found; check that its USB cable carries data",
    r"usb_open\(\) failed|inappropriate permissions": (
        f"you may not open the {{board}}'s USB device; {USB_PERMISSION_ADVICE}"
    ),
    "unable to claim usb device": "another program is using the {board}; close it",
    "mismatch between target's idcode": "the board's FPGA is not that of the {board}; see --board",
    "no device found": "the USB bridge answers, but no FPGA does; is this the {board}?",
}
# On an iCE40 the loader prints a failure, and then exits with status 0.
_PRINTED_FAILURE = re.compile(r"\bFAIL\b|Verification failed")


def loader_command(board: Board, bitstream: Path, permanent: bool) -> list[str]:
    """The command that writes the board's flash if `permanent`, and otherwise the FPGA's SRAM."""
    target = ["--write-flash", "--verify"] if permanent else ["--write-sram"]
    return [LOADER, "--board", board.loader_board, *target, str(bitstream)]


def flash(board: Board, bitstream: Path, permanent: bool) -> None:
    """Load `bitstream`, or say what stood in the way."""
    command = loader_command(board, bitstream.absolute(), permanent)
    with TemporaryDirectory() as folder:
        try:
            printed = run_tool(command, Path(folder), f"Loading the {board.name}")
            if not _PRINTED_FAILURE.search(printed):
                return
        except ToolError as error:
            printed = error.printed
    reasons = (reason for sign, reason in _EXPLANATIONS.items() if re.search(sign, printed))
    reason = next(reasons, "the {board} was not loaded").format(board=board.name)
    raise DeviceError("\n".join([f"{reason}. {LOADER} said:", *printed.splitlines()[-4:]]))
