"""Reads systemd's timers, with their services, as jobs."""
