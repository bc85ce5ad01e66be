"""Reads and writes the files of cron."""
