"""The JSON Schema of a job file, for editors."""

from typing import Any

from jobs.model.calendar_entries import Holidays, Window
from jobs.model.fields import as_list
from jobs.model.job_set import JobEntry, JobSet
from jobs.model.resources import SECTIONS, CalendarEntry
from jobs.model.step import Step

_HAS_SOMETHING_TO_RUN = {"anyOf": [{"required": ["script"]}, {"required": ["steps"]}]}


def job_file_schema() -> dict[str, Any]:
    schema = JobSet.model_json_schema()
    job = schema["$defs"]["JobEntry"]
    for model in (JobEntry, Step, CalendarEntry, Holidays, Window):
        for name, field in model.model_fields.items():
            if any(getattr(rule, "func", None) is as_list for rule in field.metadata):
                schema["$defs"][model.__name__]["properties"][name]["type"] = ["array", "string"]

    del job["properties"]["from_crontab"]  # Only the reader of crontabs sets it.

    # `defaults` uses the same schema and requires no field. A job needs no script if `defaults` has
    # one.
    del job["required"]
    schema["properties"]["jobs"]["items"]["required"] = ["name"]
    schema["properties"]["defaults"] = {
        "$ref": "#/$defs/JobEntry",
        "description": "Fields for every job of this file that does not give its own.",
    }
    _add_resources(schema)
    schema["properties"]["$schema"] = {"type": "string"}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "jobclock job file",
        "patternProperties": {"^x-": {"description": "Ignored: a place for YAML anchors."}},
        "if": {"required": ["defaults"], "properties": {"defaults": {"required": ["script"]}}},
        "else": {"properties": {"jobs": {"items": _HAS_SOMETHING_TO_RUN}}},
    }


def _add_resources(schema: dict[str, Any]) -> None:
    sections = schema["properties"]
    del schema["$defs"]["SecretEntry"]["properties"]["value"]  # Only a request may have it.
    del schema["$defs"]["UrlEntry"]["properties"]["value"]
    del schema["required"]
    schema["anyOf"] = [{"required": [name]} for name in ("jobs", *SECTIONS, "environments")]
    environment = {
        **{name: sections[name] for name in ("defaults", "pools", *SECTIONS)},
        "jobs": {"type": "object", "additionalProperties": {"$ref": "#/$defs/JobEntry"}},
    }
    sections["environments"] = {
        "type": "object",
        "description": "Changes that --environment lays over the rest of this file.",
        "additionalProperties": {
            "type": ["object", "null"],
            "properties": environment,
            "additionalProperties": False,
        },
    }
