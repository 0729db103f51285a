"""A register map as C and Verilog macros, and an image as the C array that the header loads."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from fpgafit.export.comments import comment
from fpgafit.golden.registers import Access, Image, Register, RegisterMap

IMAGE_FORMAT = 1
"""An array is this number, the `configuration` word, then blocks of (count, address, words...).
A count of zero ends it."""

_WORDS_IN_A_LINE = 8

_LOADER = """
// Clear the status flags of the core at `base`, and write it an array from `fpgafit export`.
// Returns 0, or -1 if the array is for another core, or -2 if the core is busy or refuses a write.
static inline int {name}_load(volatile uint32_t *base, const uint32_t *image)
{{
    uint32_t count;
    if (image[0] != {format}u || image[1] != base[{NAME}_CONFIGURATION / 4])
        return -1;
    if (base[{NAME}_STATUS / 4] & {NAME}_STATUS_BUSY_MASK)
        return -2;
    base[{NAME}_CONTROL / 4] = {NAME}_CONTROL_CLEAR_MASK;
    for (image += 2; (count = *image++) != 0;) {{
        volatile uint32_t *word = base + *image++ / 4;
        while (count--)
            *word++ = *image++;
    }}
    return base[{NAME}_STATUS / 4] & {NAME}_STATUS_REFUSED_MASK ? -2 : 0;
}}
"""


class _Bits(int):
    """An address or a mask: unsigned, and written in hexadecimal."""


def c_header(
    name: str, registers: RegisterMap, constants: Mapping[str, int], about: Sequence[str]
) -> str:
    """Byte addresses, masks, limits and codes, with a function that loads an image."""
    guard = f"{name.upper()}_H"
    macros = _map_macros(name, registers, constants, _c_macro)
    loader = _LOADER.format(name=name, NAME=name.upper(), format=IMAGE_FORMAT)
    return (
        f"{comment(about)}\n#ifndef {guard}\n#define {guard}\n\n#include <stdint.h>\n"
        f"{macros}{loader}\n#endif\n"
    )


def verilog_header(
    name: str, registers: RegisterMap, constants: Mapping[str, int], about: Sequence[str]
) -> str:
    """The C header's macros, for logic that drives the core with no processor."""
    guard = f"{name.upper()}_VH"
    macros = _map_macros(name, registers, constants, _verilog_macro)
    return f"{comment(about)}\n`ifndef {guard}\n`define {guard}\n{macros}\n`endif\n"


def c_array(
    symbol: str,
    registers: RegisterMap,
    image: Image,
    constants: Mapping[str, int],
    about: Sequence[str],
) -> str:
    """`image` as the constant array `symbol`, and the constants that go with it."""
    lines = [f"{IMAGE_FORMAT}, {registers.checksum:#010x}, // format, configuration"]
    for address, words in (block for block in image if len(block.words)):
        target = registers.find(address)
        assert target is not None
        lines.append(f"{len(words)}, {address:#x}, // {target.name}")
        for start in range(0, len(words), _WORDS_IN_A_LINE):
            lines.append(" ".join(f"{w:#010x}," for w in words[start : start + _WORDS_IN_A_LINE]))
    body = "".join(f"    {line}\n" for line in [*lines, "0"])
    macros = "".join(_c_macro(f"{symbol}_{key}".upper(), value) for key, value in constants.items())
    return (
        f"{comment(about)}\n#include <stdint.h>\n\n{macros}\n"
        f"static const uint32_t {symbol}[] = {{\n{body}}};\n"
    )


def _map_macros(
    name: str,
    registers: RegisterMap,
    constants: Mapping[str, int],
    macro: Callable[[str, int], str],
) -> str:
    sections: dict[str, Mapping[str, int]] = {
        f"{r.name} ({r.access.value}): {r.doc}": dict(_register_macros(r))
        for r in registers.registers.values()
    }
    for key, window in registers.windows.items():
        title = f"{key} (memory, {window.access.value}): {window.doc}"
        sections[title] = {key: _Bits(window.address), f"{key}_words": window.words}
    sections["Sizes, formats and codes."] = {"address_bits": registers.address_width, **constants}
    return "".join(
        f"\n// {title}\n" + "".join(macro(f"{name}_{k}".upper(), v) for k, v in macros.items())
        for title, macros in sections.items()
    )


def _register_macros(register: Register) -> Iterator[tuple[str, int]]:
    yield register.name, _Bits(register.address)
    for shift, field in register.layout:
        key = register.key(field).replace(".", "_")
        yield f"{key}_mask", _Bits((1 << field.width) - 1 << shift)
        if len(register.fields) > 1:
            yield f"{key}_shift", shift
        if register.access is Access.CONSTANT:
            yield f"{key}_value", _Bits(field.reset)
        elif field.choices is not None:
            yield from ((f"{key}_{choice.name}", choice) for choice in field.choices)
        elif field.allowed != field.span:
            yield f"{key}_min", field.allowed[0]
            yield f"{key}_max", field.allowed[-1]


def _c_macro(name: str, value: int) -> str:
    return f"#define {name:52} {f'{value:#x}u' if isinstance(value, _Bits) else _decimal(value)}\n"


def _verilog_macro(name: str, value: int) -> str:
    text = f"'h{value:x}" if isinstance(value, _Bits) else _decimal(value)
    return f"`define {name:52} {text}\n"


def _decimal(value: int) -> str:
    return f"({value:d})" if value < 0 else f"{value:d}"
