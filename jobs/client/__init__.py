"""The Python client of the admin API."""

from jobs.client.client import Client

__all__ = ["Client"]
