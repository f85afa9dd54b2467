"""Reads as much of SQLite's language as the guard needs."""

from __future__ import annotations

import re

# SQLite lets each of these run to the end of the text.
_QUOTED_OR_COMMENT = re.compile(r"""(?s)'[^']*'?|"[^"]*"?|`[^`]*`?|\[[^]]*]?|--[^\n]*|/\*.*?(\*/|\Z)""")
# A parameter such as `$name(...)` may hold a quotation mark that starts no string.
_PARAMETER_WITH_SUFFIX = re.compile(r"[$@:#][\w\x80-\U0010ffff]*\(")


def opens_another_database(text: str) -> bool:
    """Tells whether any statement is an `ATTACH` or a `VACUUM INTO`. If in doubt, it says so."""
    text = text.lower()
    if _PARAMETER_WITH_SUFFIX.search(text):
        return "attach" in text or "vacuum" in text
    for statement in _QUOTED_OR_COMMENT.sub(" ", text).split(";"):
        first, *others = re.findall(r"\w+", statement) or [""]
        if first == "attach" or (first == "vacuum" and "into" in others):
            return True
    return False
