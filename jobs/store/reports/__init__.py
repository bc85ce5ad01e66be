"""Queries that only read, for lists, summaries and metrics."""
