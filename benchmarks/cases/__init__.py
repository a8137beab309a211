"""The cases, in the order of their rows. Each takes a Bench and yields Rows."""

from . import calls, logs, start_up

CASES = {
    case.__name__: case
    for case in (
        calls.echo,
        calls.script,
        logs.tail,
        logs.capture,
        logs.memory,
        logs.grep,
        start_up.launch,
        start_up.size,
        start_up.monorepo,
        calls.sdk,
    )
}
