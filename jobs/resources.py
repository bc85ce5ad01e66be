"""Finds the data folders that ship with the package."""

from pathlib import Path
from typing import Literal


def resource_folder(name: Literal["locales", "migrations"]) -> Path:
    """A wheel has the folder inside the package; a checkout has it beside the package."""
    package = Path(__file__).resolve().parent
    inside = package / name
    return inside if inside.is_dir() else package.parent / name
