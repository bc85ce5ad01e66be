"""Jobs, runs and their rules, as Pydantic models and plain functions. No I/O."""
