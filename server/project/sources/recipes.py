"""What make and just have in common: both paste values into the text of a shell command."""

import re

MAX_FILES = 100
"""How many included files are followed."""
SHOWN_CHARS = 300

_PLAIN = re.compile(r"[\w@%+=:,./-]+")


def is_plain(word: str) -> bool:
    """Whether a shell reads the word as itself, bare or inside any kind of quotes."""
    return bool(_PLAIN.fullmatch(word))


def summary(lines: list[str]) -> str:
    """The start of a recipe, on one line."""
    text = "; ".join(line[: SHOWN_CHARS + 1] for line in lines[: SHOWN_CHARS // 2])
    return text if len(text) <= SHOWN_CHARS else text[: SHOWN_CHARS - 1] + "…"
