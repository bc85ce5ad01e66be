"""`jobclock add` and `jobclock edit`."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jobs.cli.changes import print_saved
from jobs.cli.options import (
    DurationOption,
    JsonOption,
    NameArgument,
    TeamOption,
    TimeOption,
    ZoneOption,
    split_assignment,
)
from jobs.cli.remote import JobArgument, connect
from jobs.cli.terminal import note
from jobs.errors import InvalidInputError, JobclockError
from jobs.i18n import _
from jobs.messages import message
from jobs.model.typed_json import parse_json

if TYPE_CHECKING:
    from jobs.client import Client
    from jobs.model.job import Job

commands = typer.Typer()

CronOption = Annotated[str | None, typer.Option(help=_("A cron expression, in quotes."))]
TypeOption = Annotated[str | None, typer.Option("--type", metavar="SCRIPT_TYPE")]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="FIELD=VALUE",
        help=_("Any field: retry.attempts=3, or with JSON, timeout:=null. Repeat it for more."),
    ),
]


@commands.command(help=_("Add a job."))
def add(
    name: NameArgument,
    script: Annotated[str | None, typer.Argument(metavar="[SCRIPT]")] = None,
    cron: CronOption = None,
    every: DurationOption = None,
    at: TimeOption = None,
    timezone: ZoneOption = None,
    script_type: TypeOption = None,
    timeout: DurationOption = None,
    team: TeamOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    fields = _given(name=name, team=team, script=script, script_type=script_type, timeout=timeout)
    fields |= _given(cron=cron, every=every, at=at, timezone=timezone)
    fields |= _assigned(assignments or [], {})
    with connect() as client:
        print_saved(client.create_job(**fields), as_json=as_json)


@commands.command(help=_("Change a job: with these options, or else in your editor."))
def edit(
    job: JobArgument,
    script: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    cron: CronOption = None,
    every: DurationOption = None,
    at: TimeOption = None,
    timezone: ZoneOption = None,
    script_type: TypeOption = None,
    timeout: DurationOption = None,
    team: TeamOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    fields = _given(script=script, team=team, script_type=script_type, timeout=timeout)
    fields |= _given(cron=cron, every=every, at=at, timezone=timezone)
    with connect() as client:
        old = client.job(job)
        if fields := fields | _assigned(assignments or [], old.to_data()):
            new = client.update_job(old.id, **{"version": old.version, **fields})
        else:
            new = _edit_as_file(client, old)
    print_saved(new, as_json=as_json)


def _given(**options: str | None) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _assigned(assignments: list[str], current: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields that the --set options change.

    `env.NAME=value` sets one key of a mapping, and `env.NAME:=null` removes it.
    """
    fields: dict[str, Any] = {}
    for assignment in assignments:
        target, text = split_assignment(assignment, "--set")
        value = parse_json(text, target[:-1]) if target.endswith(":") else text
        field, dot, key = target.removesuffix(":").partition(".")
        if dot:
            # A variable's name may hold dots. Only under `expect` does one lead further down.
            keys = (
                key.rsplit(".", 1) if field == "expect" and not isinstance(value, dict) else [key]
            )
            value = _with_value(fields.get(field, current.get(field)), keys, value)
        fields[field] = value
    return fields


def _with_value(before: object, keys: list[str], value: object) -> dict[str, Any]:
    mapping = dict(before) if isinstance(before, dict) else {}
    key, *rest = keys
    mapping[key] = _with_value(mapping.get(key), rest, value) if rest else value
    if mapping[key] is None:
        del mapping[key]
    return mapping


def _edit_as_file(client: "Client", job: "Job") -> "Job":
    from jobs.formats.yaml.writer import write_yaml
    from jobs.model.job import fields_to_edit

    handle, name = tempfile.mkstemp(prefix="jobclock-", suffix=".yaml")
    os.close(handle)
    file, original = Path(name), write_yaml({"jobs": [fields_to_edit(job)]}).encode()
    file.write_bytes(original)
    try:
        _run_editor(file)
        fields = dict.fromkeys(job.to_data()) | _read_one_job(file)
        saved = client.update_job(job.id, version=job.version, **fields)
    except JobclockError:
        if file.exists() and file.read_bytes() != original:
            note(_("Your text is kept in {path}.").format(path=file))
        else:
            file.unlink(missing_ok=True)
        raise
    file.unlink()
    return saved


def _run_editor(file: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # The editor runs through the shell, as in git, since EDITOR may be "code --wait".
    if subprocess.run(f"{editor} {shlex.quote(str(file))}", shell=True).returncode:
        raise JobclockError(
            message("editor_failed", "The editor “{name}” failed. Nothing changed.", name=editor)
        )


def _read_one_job(file: Path) -> dict[str, Any]:
    from jobs.formats.files import read_job_files
    from jobs.formats.job_file import ReadOptions

    match read_job_files([str(file)], ReadOptions())[0].to_data()["jobs"]:
        case [fields]:
            return dict(fields)
    raise InvalidInputError.at("jobs", message("not_one_job", "This must be exactly one job."))
