"""Tokens, users, and the audit list of what they did."""
