"""Tests with the real releases, and with a small database of each released format."""
