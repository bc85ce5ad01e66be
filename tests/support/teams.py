"""Teams, and the people in them."""

import pytest

from jobs.errors import InvalidInputError, JobclockError
from jobs.model.access import Actor, Role
from tests.support.world import ADMIN


def add_team(world, name, **settings):
    """Return the team's admin."""
    world.admin.teams.put(ADMIN, name, {"user": f"user-of-{name}", **settings})
    return member(name, Role.ADMIN)


def member(team, role):
    return Actor(f"{role}-of-{team}", None, teams={team: role})


def refusal_of(act, *arguments, **options):
    """Return the status and the code, with each field that is named."""
    with pytest.raises(JobclockError) as raised:
        act(*arguments, **options)
    if isinstance(error := raised.value, InvalidInputError):
        return [(each.field, each.message.code) for each in error.problems]
    return error.status, error.code
