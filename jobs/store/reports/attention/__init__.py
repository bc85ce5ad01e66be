"""Finds what needs attention. It is worked out on reading, so it cannot go stale."""
