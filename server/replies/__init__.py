"""Replies: plain data that fits a model's budget, and the text that is rendered from it."""

from .fields import CHARS, MOST_CHARS, Reply, position_of
from .job import after_kill, after_wait, after_waits, output
from .lists import listing, scripts
from .text import render
from .window import log_window

__all__ = [
    "CHARS",
    "MOST_CHARS",
    "Reply",
    "after_kill",
    "after_wait",
    "after_waits",
    "listing",
    "log_window",
    "output",
    "position_of",
    "render",
    "scripts",
]
