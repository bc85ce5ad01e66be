"""The `jobclock` command."""
