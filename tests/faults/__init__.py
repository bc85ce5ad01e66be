"""The fault suite: real nodes and real databases, harmed while they run jobs.

The short form is test_faults.py, and the long one `python -m tests.faults`.
"""
