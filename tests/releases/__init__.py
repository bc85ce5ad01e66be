"""A small database of each released format, and the script that makes the next one."""
