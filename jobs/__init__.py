"""The engine: job table, keepers, process trees, logs, waiting and reports."""
