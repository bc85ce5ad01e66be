"""Script types, and the supervisor of the processes that they start."""
