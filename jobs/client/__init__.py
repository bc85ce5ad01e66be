"""The Python client of the admin API."""
