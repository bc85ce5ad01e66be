"""The fault suite: three real nodes and a real PostgreSQL, harmed while they run jobs.

The short form is test_faults.py, and the long one `python -m tests.faults`.
"""
