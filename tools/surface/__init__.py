"""Finds the public surface in the source, and keeps docs/public-surface.md in step with it."""
