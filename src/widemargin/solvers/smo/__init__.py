"""Block SMO: one problem, one driver, and backends that do the arithmetic."""
