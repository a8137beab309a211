"""The one error that callers are meant to see."""

import errno
from collections.abc import Iterable


class Refused(Exception):
    """A call that was not carried out. The message names the cause and the remedy."""


FAULTS = Refused, OSError, ImportError
"""What `explain` puts into words. Anything else is a bug."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest known word; empty if none is near."""
    import difflib

    nearest = difflib.get_close_matches(word[:100], list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def explain(error: Refused | OSError | ImportError) -> str:
    """What went wrong, and what to do about it."""
    if isinstance(error, ImportError):
        return f"{error}. If jobkeep was upgraded or removed, restart this server; its jobs go on."
    if not isinstance(error, OSError):
        return str(error)
    remedy = {
        errno.ENOSPC: "Free some disk space; clear_jobs removes old logs.",
        errno.EDQUOT: "Free some disk space; clear_jobs removes old logs.",
        errno.EMFILE: "Raise the limit on open files (ulimit -n), or let other calls finish.",
        errno.EAGAIN: "The limit on processes (ulimit -u) is reached: end some jobs.",
        errno.EROFS: "Name a writable state folder with --state-dir.",
        errno.EACCES: "Check its permissions, or name another state folder with --state-dir.",
    }.get(error.errno or 0, "")
    where = f" ({error.filename})" if error.filename else ""
    return f"{error.strerror or error}{where}. {remedy}".rstrip()
