"""Tables and transactions: the only part that knows our schema or an SQL dialect.

Functions take a `Transaction`, so that a caller can make several of them one atomic change.
Rows are locked in this order: jobs, runs, attempts, job health.
"""
