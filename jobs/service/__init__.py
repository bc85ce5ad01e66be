"""The background service: one file per duty, each with a step that can be called alone."""
