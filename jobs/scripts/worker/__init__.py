"""Code that runs inside an attempt's own process, where it can be timed out and killed."""
