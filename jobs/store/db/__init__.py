"""Connections, transactions, tables and migrations. Nothing here knows what a job is."""
