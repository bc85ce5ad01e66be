"""Reads a timer and its service as one job. A text may have both, as from `systemctl cat`."""

import re
from pathlib import Path

from jobs.errors import BadValueError, Problem
from jobs.formats.job_file import ReadOptions
from jobs.formats.parsed_file import Document, ParsedFile
from jobs.formats.systemd.service import service_fields, warnings_about
from jobs.formats.systemd.specifiers import Specifiers
from jobs.formats.systemd.timer import timing_of
from jobs.formats.systemd.units import (
    Unit,
    drop_ins,
    find_unit,
    folders_beside,
    parse_settings,
    read_unit,
)
from jobs.messages import excerpt, message

_NAME_IN_A_COMMENT = re.compile(r"^# *(\S+\.timer) *$", re.MULTILINE)
_TIMER = re.compile(r"^\[Timer\]", re.MULTILINE)
_OF_A_USER = re.compile(r"(/home/([^/]+)|/(root))/\.config/systemd/user/")
_KEYS_OF_FIELDS = {
    "cron": "OnCalendar",
    "every": "OnUnitActiveSec",
    "script": "ExecStart",
    "user": "User",
    "workdir": "WorkingDirectory",
    "env": "Environment",
}


def read_timer(document: Document, options: ReadOptions) -> ParsedFile:
    path = _path_of(document)
    if path.stem.endswith("@"):
        template = message(
            "timer_template", "This is a template, so only its instances become jobs."
        )
        return ParsedFile({"jobs": []}, lambda problem: problem, warnings=[Problem(template)])
    folders = folders_beside(path) if options.reads_named_files and document.path else []
    timer, service, service_name = _units(document, path, folders)

    place = _OF_A_USER.match(str(path))
    owner = options.user or (place[2] or place[3] if place else None)
    filled = Specifiers(
        service_name, owner=owner, home=place[1] if place else None, host=options.host
    )
    timing = timing_of(timer, zone=options.zone_name(), now=options.moment())
    fields = service_fields(service, filled, owner=owner, delay=timing.delay)
    description = timer.text("Description")
    job = {"name": path.stem, "description": description, **timing.fields, "target": options.host}
    job |= {name: value for name, value in fields.items() if value}
    warnings = [*timing.warnings, *warnings_about(timer), *warnings_about(service)]

    def locate(problem: Problem) -> Problem:
        key = _KEYS_OF_FIELDS.get([*problem.field.split("."), "", ""][2], "")
        setting = timer.last(key) or service.last(key)
        return setting.problem(problem.message) if setting else problem

    jobs = [{name: value for name, value in job.items() if value}]
    return ParsedFile({"jobs": jobs}, locate, warnings=warnings)


def _path_of(document: Document) -> Path:
    """A made-up name would let each pasted timer replace the one before it."""
    if document.path and document.path.suffix == ".timer":
        return Path(document.path)
    if named := _NAME_IN_A_COMMENT.search(document.text):
        return Path(named[1])
    raise BadValueError(
        message(
            "timer_without_name",
            "The text does not say the timer's name. Begin it with a line such as: # backup.timer",
        )
    )


def _units(document: Document, path: Path, folders: list[Path]) -> tuple[Unit, Unit, str]:
    settings = parse_settings(document.text, None)
    # Several timers in one text would be run together into one job. A drop-in is no further one.
    if not 1 <= len(_TIMER.findall(document.text)) <= 1 + document.text.count(".timer.d/"):
        raise BadValueError(message("not_one_timer", "This must have one [Timer] section."))
    has_both = any(each.section == "Service" for each in settings)
    of_timer = [each for each in settings if each.section == "Timer" or not has_both]
    timer = Unit(of_timer + drop_ins(path.name, folders))
    name = timer.text("Unit").replace("%i", path.stem.partition("@")[2]) or f"{path.stem}.service"
    if has_both:
        service = Unit([each for each in settings if each.section != "Timer"])
    elif "/" not in name and (file := find_unit(name, folders)):
        service = Unit(read_unit(file) + drop_ins(name, folders))
    else:
        raise BadValueError(
            message(
                "service_not_found",
                "The timer's service {name} is missing. Put it beside the timer, or paste it "
                "below the timer's text.",
                name=excerpt(name),
            )
        )
    if not service.each("ExecStart"):
        raise BadValueError(
            message("service_without_command", "{name} has no ExecStart.", name=excerpt(name))
        )
    return timer, service, name
