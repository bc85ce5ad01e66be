"""How forms show data, read it back, and come back after a refusal."""
