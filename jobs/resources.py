"""Finds the data folders that ship with the package."""

from pathlib import Path
from typing import Literal


def resource_folder(name: Literal["migrations"]) -> Path:
    """Return the folder, which is inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parent
    inside = package / name
    return inside if inside.is_dir() else package.parent / name
