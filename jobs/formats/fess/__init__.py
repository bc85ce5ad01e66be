"""Reads the backups of Fess, and translates its jobs to ours and back."""
