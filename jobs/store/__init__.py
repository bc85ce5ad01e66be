"""Tables and transactions. This is the only part that knows our schema or an SQL dialect.

Its functions take a `Transaction`, so that a caller can make several of them one atomic change.
docs/architecture.md gives the order in which they take locks.
"""
