"""Calendars, channels and secrets in an apply."""

import pytest

from jobs.errors import ForbiddenError, InvalidInputError
from jobs.model.access import Actor, Role
from jobs.model.attention import AttentionQuery
from jobs.model.queries import AuditQuery
from tests.support.world import ADMIN

VIEWER = Actor("reviewer", Role.VIEWER)
JOB = {
    "name": "job",
    "script": "true",
    "cron": "0 18 L * *",
    "secrets": ["PASSWORD"],
    "blackouts": ["closed"],
    "on_blackout": "previous",
    "alerts": {"to": ["ops"]},
}
SET = {
    "source": "git",
    "jobs": [JOB],
    "calendars": {"closed": {"weekly": [{"days": ["sat", "sun"]}]}},
    "channels": {"ops": {"url": "json://127.0.0.1:9/hunter2", "default": True}},
    "secrets": {"PASSWORD": {"value": "hunter2"}},
}


def apply(world, actor=ADMIN, **changes):
    result = world.admin.apply(actor, SET | changes)
    assert "hunter" not in result.model_dump_json()
    return result


def changed(result):
    return [(each.name, each.action, *(f.field for f in each.fields)) for each in result.resources]


def stored(world):
    kinds = world.admin.calendars, world.admin.channels, world.admin.secrets
    return {each.name: each.source for kind in kinds for each in kind.listed(ADMIN)}


def test_one_apply_creates_all_and_a_second_changes_nothing(world):
    preview = apply(world, dry_run=True)
    assert (stored(world), preview.changes[0].warnings) == ({}, [])
    assert changed(apply(world, expected_version=preview.version)) == changed(preview)
    assert stored(world) == dict.fromkeys(["closed", "ops", "PASSWORD"], "git")
    assert world.job().next_run_at.day == 29
    entries = world.admin.history.audit(ADMIN, AuditQuery())
    assert changed(apply(world)) == []
    assert world.admin.history.audit(ADMIN, AuditQuery()) == entries
    assert "hunter" not in entries.model_dump_json()


@pytest.mark.parametrize(
    "mistake",
    [
        {"jobs": [JOB | {"after": ["nothing"]}]},
        {"channels": {"ops": {"url": "nonsense"}}},
        {"channels": {"ops": {}}},
        {"secrets": {"PASSWORD": {"from_file": "/etc/passwd"}}},
    ],
)
def test_one_mistake_saves_nothing(world, mistake):
    with pytest.raises(InvalidInputError):
        apply(world, **mistake)
    assert stored(world) == {}


def test_a_viewer_can_preview_but_cannot_test_a_guess(world):
    apply(world)
    other = {
        "secrets": {"PASSWORD": {"value": "hunter3"}},
        "channels": {"ops": {"url": "json://127.0.0.1:9/"}},
    }
    assert changed(apply(world, dry_run=True, **other)) == [
        ("ops", "update", "default", "url"),
        ("PASSWORD", "update", "value"),
    ]
    right = apply(world, VIEWER, dry_run=True)
    assert apply(world, VIEWER, dry_run=True, secrets=other["secrets"]) == right
    with pytest.raises(ForbiddenError):
        apply(world, VIEWER)


def test_pruning_removes_only_its_own_and_keeps_what_a_job_names(world):
    apply(world)
    world.admin.calendars.put(ADMIN, "by-hand", {})
    world.add("other", secrets=["PASSWORD"])
    bare = {
        "jobs": [{"name": "job", "script": "true"}],
        "calendars": {},
        "channels": {},
        "secrets": {},
    }
    assert changed(apply(world, **bare)) == []
    result = apply(world, **bare, prune=True)
    assert [(each.name, each.code) for each in result.warnings] == [
        ("PASSWORD", "kept_for_job"),
        ("ops", "last_default_channel"),
    ]
    assert stored(world) == {"by-hand": None, "PASSWORD": "git"}


def test_a_calendar_in_use_that_runs_out_needs_attention(world):
    dates = {"closed": {"dates": ["2026-12-24", "2026-12-25", "2027-01-01"]}}
    assert [each.code for each in apply(world, calendars=dates).warnings] == ["calendar_runs_out"]
    assert [each.code for each in world.job().warnings] == ["calendar_runs_out"]
    (group,) = world.admin.overview.attention(ADMIN, AttentionQuery()).concerns
    assert (group.kind, group.severity) == ("calendar_ending", "warning")


def test_what_would_silently_do_nothing_gets_a_warning(world):
    apply(world)
    seen = apply(world, VIEWER, dry_run=True).warnings
    assert [(each.name, each.code) for each in seen] == [
        ("ops", "value_not_compared"),
        ("PASSWORD", "value_not_compared"),
    ]
    job = {"name": "job", "script": "true", "every": "1h", "jitter": "2h", "on_blackout": "next"}
    result = apply(world, jobs=[job], channels={}, prune=True)
    assert [each.code for each in result.warnings] == ["last_default_channel"]
    codes = [each.code for each in result.changes[0].warnings]
    assert codes == ["nothing_to_move", "jitter_past_interval"]


def test_a_variable_is_named_without_its_dollar(world):
    with pytest.raises(InvalidInputError, match="without"):
        apply(world, secrets={"PASSWORD": {"from_env": "$PASSWORD"}}, dry_run=True)
