"""jobkeep over HTTP: the guard, the dashboard and the listener. Nothing here imports `mcp`."""
