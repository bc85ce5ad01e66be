"""The entry point of the `jobclock` command and of `python -m jobclock`."""

import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec


def load_our_jobs_package() -> None:
    """An application's own `jobs` may come first on the path, so ours is loaded from beside us."""
    beside = os.path.dirname(os.path.dirname(__file__))  # noqa: PTH120
    spec = PathFinder.find_spec("jobs", [beside])
    if spec and spec.loader:
        sys.modules["jobs"] = package = module_from_spec(spec)
        spec.loader.exec_module(package)


def main() -> None:
    load_our_jobs_package()
    import_module("jobs.__main__").main()


if __name__ == "__main__":
    main()
