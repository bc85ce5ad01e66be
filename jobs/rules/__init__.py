"""The scheduler's decisions, as plain functions with no I/O. All of this is private."""
