"""Comments for C and Verilog, which may quote users' file and column names."""

import re
from collections.abc import Iterable

# Outside this set lie line breaks, and what could continue the line (`\`, `??/`) or call a macro.
_UNSAFE = re.compile(r"[^ -~]|[\\?`]")
# Synthesis and lint tools obey a comment that begins with words such as `synthesis`.
_PREFIX = "// | "


def comment(lines: Iterable[str]) -> str:
    """Line comments that stay comments, whatever the text."""
    escaped = (_UNSAFE.sub(lambda match: f"<U+{ord(match[0]):04X}>", line) for line in lines)
    return "".join(f"{_PREFIX}{line}".rstrip() + "\n" for line in escaped)
