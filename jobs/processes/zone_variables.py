"""The variables that tell a script its job's zone, and the date on which it was due there."""

from datetime import datetime

from jobs.errors import BadValueError
from jobs.model.definition import JobDefinition
from jobs.schedule.zones import find_zone


def zone_variables(job: JobDefinition, due_at: datetime) -> dict[str, str]:
    try:
        zone = find_zone(job.timezone or "UTC")
    except BadValueError:  # A job whose zone has left the zone data can still be started by hand.
        return {}
    variables = {
        "JOB_TIMEZONE": zone.key,
        "JOB_DUE_DATE": due_at.astimezone(zone).date().isoformat(),
    }
    # Release 0.1.0 left these names free, so a job may have its own values for them.
    return {
        name: value
        for name, value in variables.items()
        if name not in job.env and name not in job.secrets and name not in job.inherit_env
    }
