"""The life of a run, from its due time to its result."""
