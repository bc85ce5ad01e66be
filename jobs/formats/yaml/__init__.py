"""Reads and writes our own job files."""
