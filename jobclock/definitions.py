"""Writes down an application's jobs, with all that another process needs to import them."""

import inspect
import json
import os
import site
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, timedelta, tzinfo
from functools import cache, reduce
from pathlib import Path, PurePath
from typing import Any

from jobclock.errors import InvalidJobError, Text, message
from jobclock.job import Job

# A pattern never matches our own settings, and a job may want to schedule calls too.
_INHERITED = ["*", "JOBCLOCK_HOME", "JOBCLOCK_URL", "JOBCLOCK_TOKEN"]


def of_jobs(jobs: Sequence[Job[..., Any]]) -> list[dict[str, Any]]:
    digest_of = cache(_code_digest)
    return [_as_json(_definition(job, digest_of), job.name) for job in jobs]


def is_only_imported() -> bool:
    """Say whether this process imports the application just to run or to list its jobs."""
    main = str(getattr(sys.modules["__main__"], "__file__", ""))
    return main.endswith(("jobclock_worker.py", "describe_app.py"))


def is_reloaded(old: Callable[..., object], new: Callable[..., object]) -> bool:
    """A script's functions are defined once more if another module imports the script."""
    codes = [getattr(inspect.unwrap(each), "__code__", None) for each in (old, new)]
    same_file = all(codes) and len({code and code.co_filename for code in codes}) == 1
    return old is not new and same_file and old.__qualname__ == new.__qualname__


def not_importable(name: str) -> Text:
    return message(
        "not_importable",
        "A job runs in a process of its own, so it must be a function at the top of a module that "
        "has a file.",
    ).at(name)


def zone_name(zone: tzinfo) -> str | None:
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    offset = zone.utcoffset(None)
    if offset is None or offset % timedelta(hours=1):
        return None
    hours = offset // timedelta(hours=1)
    return f"Etc/GMT{-hours:+d}" if hours else "UTC"  # These names have the opposite sign.


def _definition(job: Job[..., Any], digest_of: Callable[[Path, str], str]) -> dict[str, Any]:
    module, root = _module_of(job)
    workdir = job.fields.get("workdir", str(Path.cwd()))
    env = {}
    if search_path := _search_path(root, workdir):
        env["PYTHONPATH"] = search_path
    if settings := os.environ.get("DJANGO_SETTINGS_MODULE"):
        env["DJANGO_SETTINGS_MODULE"] = settings
    if job.fields.get("reuse_process"):  # Other variables mean another warm process.
        env["JOB_CODE_DIGEST"] = digest_of(root, module.partition(".")[0])
    fields = {
        "python": sys.executable,
        "workdir": workdir,
        "setup": "django:setup" if settings else None,
        "inherit_env": _INHERITED,
        **job.fields,
        "script_type": "callable",
        "script": f"{module}:{job.function.__qualname__}",
        "env": env | job.fields["env"],
    }
    for name in ("after", "after_failure"):
        if isinstance(fields.get(name), Job):
            fields[name] = [fields[name]]
    return {name: value for name, value in fields.items() if value is not None}


def _module_of(job: Job[..., Any]) -> tuple[str, Path]:
    """Return the name under which the function's module is imported, and the folder to look in."""
    module = sys.modules.get(job.function.__module__)
    file = getattr(module, "__file__", None)
    try:
        reduce(getattr, job.function.__qualname__.split("."), module)
    except AttributeError:
        file = None
    if not (module and file and Path(file).is_file()) or inspect.ismethod(job.function):
        raise InvalidJobError(not_importable(job.name))
    path = Path(file).absolute()
    name = module.__spec__.name if module.__spec__ else path.stem
    return name, path.parents[name.count(".") + (path.stem == "__init__")]


def _search_path(root: Path, workdir: str | None) -> str:
    given = [Path(each).absolute() for each in os.environ.get("PYTHONPATH", "").split(":") if each]
    found_anyway = {workdir, *site.getsitepackages(), site.getusersitepackages()}
    folders = dict.fromkeys(map(str, [root, *given]))
    return ":".join(folder for folder in folders if folder not in found_anyway)


def _code_digest(root: Path, package: str) -> str:
    import hashlib

    digest = hashlib.sha256()
    for path in sorted(_source_files(root, package)):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _source_files(root: Path, package: str) -> Iterator[Path]:
    is_installed = str(root) in (*site.getsitepackages(), site.getusersitepackages())
    for entry in root.glob(f"{package}*" if is_installed else "*"):
        if entry.suffix == ".py" and entry.is_file():
            yield entry
        elif entry.name == package or os.path.isfile(entry / "__init__.py"):  # noqa: PTH113
            yield from filter(Path.is_file, entry.rglob("*.py"))


def _as_json(definition: dict[str, Any], name: str) -> dict[str, Any]:
    def plain(value: object) -> object:
        match value:
            case Job():
                return value.name
            case timedelta():
                return value.total_seconds()
            case date():
                return value.isoformat()
            case tzinfo():
                return zone_name(value) or str(value)
            case PurePath():
                return str(value)
            case Mapping():
                return dict(value)
        refusal = message("not_json", "This must be plain JSON data.")
        raise InvalidJobError(refusal.at(f"{name}: {value!r}"))

    written: dict[str, Any] = json.loads(json.dumps(definition, default=plain))
    return written
