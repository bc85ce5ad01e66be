"""Raising alerts, and keeping them until they are sent."""
