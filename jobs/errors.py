"""The one error that callers are meant to see."""

from collections.abc import Iterable


class Refused(Exception):
    """A call that was not carried out. The message names the cause and the remedy."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest known word; empty if none is near."""
    import difflib

    nearest = difflib.get_close_matches(word[:100], list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
