"""`fpgafit weights`: turn the words read from a trainer that learned alone into a model file."""

import argparse
import re
from pathlib import Path

import fpgafit
from fpgafit.cli.output import Exit, printable
from fpgafit.golden.errors import InputError

_DECIMAL, _HEXADECIMAL = r"-?[0-9]{1,10}", r"0[xX][0-9a-fA-F]{1,8}"
_LARGEST_FILE = 1 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="the model that the core started from")
    parser.add_argument(
        "words",
        metavar="WORDS",
        type=Path,
        help="a text file of the `weights` window's words, in decimal or with 0x",
    )
    parser.add_argument(
        "-o", "--output", metavar="MODEL", required=True, help="the model file to write"
    )


def run(args: argparse.Namespace) -> int:
    network = fpgafit.load_network(args.model)
    network.with_weights(_read_words(args.words)).save(args.output)
    print(printable(args.output))
    return Exit.OK


def _read_words(path: Path) -> list[int]:
    if path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path}: is over {_LARGEST_FILE:,} bytes, too long for any weights")
    words = []
    for n, text in enumerate(path.read_text("utf-8-sig", "replace").replace(",", " ").split(), 1):
        if not re.fullmatch(f"{_DECIMAL}|{_HEXADECIMAL}", text):
            raise InputError(f"{path}: word {n} is {text[:20]!r}; write it in decimal or with 0x")
        word = int(text, 16 if "x" in text.lower() else 10)
        # A weight is 16 bits, with or without its sign extended to 32.
        if not (-(1 << 15) <= word < 1 << 16 or (1 << 32) - (1 << 15) <= word < 1 << 32):
            raise InputError(f"{path}: word {n} is {text}, which is not a 16-bit weight")
        words.append(word)
    return words
