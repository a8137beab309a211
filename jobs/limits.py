"""Stated limits, each well above real use. Input past one is refused at once."""

from .errors import Refused

COMMAND_BYTES = 100_000  # Linux takes at most 128 KiB in one argument
ARGUMENTS = 10_000
ENV_BYTES = 100_000
INPUT_BYTES = 1 << 20
NAME_CHARS = 200
REGEX_CHARS = 2_000
SETTINGS_BYTES = 4 << 20
JOB_IDS = 100
QUEUE_SLOTS = 256
LIVE_JOBS = 2_000
SECONDS = 366 * 24 * 3600
MIN_LOG_BYTES = 64 << 10
DEFAULT_LOG_BYTES = 1 << 30


def check(what: str, size: int, limit: int, unit: str = "bytes") -> None:
    if size > limit:
        raise Refused(f"{what} is too large: {size:,} {unit}, and the limit is {limit:,}.")
