"""What a team may do with its own things, and what it may not make its jobs do."""

import json
import os
import pwd

import pytest

from jobs.model.access import Actor, Role
from jobs.model.queries import AuditQuery, JobQuery, RunQuery
from jobs.model.run import Status
from tests.support.channels import end_run
from tests.support.teams import add_team, refusal_of
from tests.support.world import ADMIN

URL = "json://127.0.0.1:9/"
JOB = {"name": "job", "script": "true"}


@pytest.fixture
def red(world):
    world.admin.cluster.put_pool(ADMIN, "ours", {"limit": 1})
    world.admin.cluster.put_pool(ADMIN, "theirs", {"limit": 1})
    add_team(world, "blue")
    return add_team(world, "red", labels=["one", "two"], pools=["ours"])


def test_a_teams_admin_need_not_name_the_team_or_its_labels(world, red):
    job = world.admin.jobs.create(red, JOB | {"pool": "ours"})
    assert (job.team, job.target) == ("red", "one, two")
    assert world.admin.jobs.update(red, "job", {"team": None, "target": None}).version == 1
    assert world.admin.apply(red, {"jobs": [JOB | {"pool": "ours"}]}).unchanged == 1


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"user": "root"}, ("user", "team_user_only")),
        ({"inherit_env": ["*"]}, ("inherit_env", "team_inherits_nothing")),
        ({"target": "one, three"}, ("target", "team_labels_only")),
        ({"pool": "theirs"}, ("pool", "team_pools_only")),
        ({"team": "blue"}, ("team", "team_not_found")),
        ({"after": ["leader"]}, ("after", "leader_outside_team")),
        ({"after": ["nothing"]}, ("after", "leader_outside_team")),
        ({"alerts": {"to": ["ops"]}}, ("alerts.to", "channel_not_found")),
        ({"steps": [{"name": "a", "user": "root"}]}, ("steps.0.user", "team_user_only")),
        ({"steps": [{"name": "a", "target": "all"}]}, ("steps.0.target", "team_labels_only")),
    ],
)
def test_a_job_cannot_reach_outside_its_team(world, red, fields, problem):
    world.add("leader", team="blue")
    world.add_channel()
    assert refusal_of(world.admin.jobs.create, red, JOB | fields) == [problem]
    assert refusal_of(world.admin.apply, red, {"jobs": [JOB | fields]}) == [
        (f"jobs.0.{problem[0]}", problem[1])
    ]
    world.admin.jobs.create(red, JOB)
    assert refusal_of(world.admin.jobs.update, red, "job", fields) == [problem]


def test_a_rollback_cannot_take_a_job_out_of_its_team(world, red):
    world.add(user="root")
    world.admin.jobs.update(ADMIN, "job", {"team": "red", "user": None})
    assert refusal_of(world.admin.history.roll_back, red, "job", {"version": 1}) == [
        ("user", "team_user_only")
    ]
    world.add("plain")
    world.admin.jobs.update(ADMIN, "plain", {"team": "blue", "script": "false"})
    restored = world.admin.history.roll_back(ADMIN, "plain", {"version": 1})
    assert (restored.team, restored.script) == ("blue", "true")


def test_the_installations_files_prune_only_the_teams_that_they_name(world, red):
    pruning = {"source": "stdin", "prune": True}
    world.admin.apply(red, {"jobs": [JOB], "secrets": {"KEY": {"value": "x"}}, **pruning})
    result = world.admin.apply(ADMIN, {"jobs": [JOB | {"name": "plain"}], **pruning})
    assert ([each.code for each in result.warnings], result.resources) == (["team_not_named"], [])
    result = world.admin.apply(ADMIN, {"jobs": [JOB | {"name": "plain", "team": "red"}], **pruning})
    assert [(each.name, each.team) for each in result.changes if each.action == "remove"] == [
        ("job", "red")
    ]


def test_roles_differ_by_team(world, red):
    both = Actor("both", Role.VIEWER, teams={"red": Role.ADMIN, "blue": Role.OPERATOR})
    world.add("plain")
    world.add("of-blue", team="blue")
    assert world.admin.jobs.create(both, JOB).team == "red"
    assert world.admin.runs.start(both, "of-blue", {}).team == "blue"
    assert refusal_of(world.admin.runs.start, both, "plain", {}) == (403, "forbidden")
    assert refusal_of(world.admin.jobs.update, both, "of-blue", {"team": "red"}) == (
        403,
        "forbidden",
    )
    assert refusal_of(world.admin.jobs.update, both, "job", {"team": "blue"}) == (403, "forbidden")
    assert refusal_of(world.admin.secrets.put, both, "blue/KEY", {"value": "x"}) == (
        403,
        "forbidden",
    )
    world.admin.secrets.put(ADMIN, "KEY", {"value": "x"}, "blue")
    assert world.admin.secrets.listed(both) == []


def test_an_apply_cannot_take_prune_or_pose_as_another_teams_job(world, red):
    world.admin.apply(ADMIN, {"jobs": [{**JOB, "name": "theirs", "team": "blue"}], "source": "git"})
    theirs = world.job("theirs")
    apply = world.admin.apply
    assert refusal_of(apply, red, {"jobs": [JOB | {"name": "theirs"}]}) == (409, "name_taken")
    for id_ in (theirs.id, "theirs"):
        assert refusal_of(apply, red, {"jobs": [JOB | {"id": id_}]}) == [
            ("jobs.0.id", "id_not_for_teams")
        ]
    apply(red, {"jobs": [JOB | {"renamed_from": "theirs"}], "source": "git", "prune": True})
    apply(ADMIN, {"jobs": [JOB], "source": "git", "prune": True, "team": "red"})
    assert world.job("theirs") == theirs
    for shared in (
        {"pools": {"ours": 5}},
        {"calendars": {"closed": {}}},
        {"teams": {"red": {"trusted": True}}},
    ):
        assert refusal_of(apply, red, {"jobs": [], **shared}) == (403, "not_for_a_team")
    assert refusal_of(apply, red, {"jobs": [], "channels": {"blue/ops": {"url": URL}}}) == [
        ("channels.blue/ops", "team_not_found")
    ]


def test_an_apply_that_names_no_team_leaves_a_job_in_its_own(world, red):
    world.add(team="blue")
    assert world.admin.apply(ADMIN, {"jobs": [JOB]}).unchanged == 1
    world.admin.apply(ADMIN, {"jobs": [JOB | {"team": None}]})
    assert world.job().team is None


def test_one_apply_makes_teams_with_their_secrets_and_jobs(world):
    data = {
        "source": "git",
        "teams": {name: {"user": name, "labels": ["one"]} for name in ("red", "blue")},
        "secrets": {f"{name}/KEY": {"value": name} for name in ("red", "blue")},
        "channels": {"red/ops": {"url": URL}},
        "jobs": [JOB | {"team": "red", "secrets": ["KEY"], "alerts": {"to": ["ops"]}}],
    }
    assert world.admin.apply(ADMIN, data).changes[0].warnings == []
    assert world.admin.apply(ADMIN, data).resources == []
    world.add("other", team="red")
    data["teams"]["red"]["labels"] = ["two"]
    result = world.admin.apply(ADMIN, data | {"secrets": {}, "prune": True})
    assert [(each.name, each.code) for each in result.warnings] == [("red/KEY", "kept_for_job")]
    assert (world.job().target, world.job("other").target, result.unchanged) == ("two", "two", 0)
    assert [each.full_name for each in world.admin.secrets.listed(ADMIN)] == ["red/KEY"]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({}, ("user", "team_needs_user")),
        ({"user": "root"}, ("user", "team_needs_user")),
        ({"user": "user-of-red", "trusted": True}, ("user", "team_user_taken")),
        ({"user": "new", "pools": ["nothing"]}, ("pools", "pool_not_found")),
    ],
)
def test_a_team_that_would_not_be_kept_apart_is_refused(world, red, settings, problem):
    assert refusal_of(world.admin.teams.put, ADMIN, "new", settings) == [problem]


def test_a_new_team_does_not_get_a_secret_whose_name_begins_with_its_own(world):
    world.admin.secrets.put(ADMIN, "red/KEY", {"value": "x"})
    assert [(each.team, each.name) for each in world.admin.secrets.listed(ADMIN)] == [
        (None, "red/KEY")
    ]
    assert refusal_of(add_team, world, "red") == [("name", "name_taken")]


def test_jobs_follow_a_change_of_their_teams_labels_or_refuse_it(world, red):
    world.admin.jobs.create(red, JOB)
    world.admin.jobs.create(red, JOB | {"name": "tied", "target": "two"})
    assert refusal_of(add_team, world, "red", labels=["one"]) == (409, "job_outside_team")
    add_team(world, "red", labels=["two", "three"])
    assert (world.job().target, world.job("tied").target) == ("two, three", "two")


def test_a_job_that_an_apply_changes_for_another_reason_follows_its_teams_labels_too(world, red):
    world.admin.apply(red, {"jobs": [JOB, JOB | {"name": "called"}], "source": "git"})
    world.admin.calls.schedule(red, "called", {"delay": "1h"})
    world.add("follower", team="red", after=["job"])
    world.add("tied", team="red", after=["job"], target="one")
    data = {
        "source": "git",
        "prune": True,
        "teams": {"red": {"user": "user-of-red", "labels": ["three"]}},
        "jobs": [JOB | {"name": "renamed", "renamed_from": "job"}],
    }
    assert refusal_of(world.admin.apply, ADMIN, data) == (409, "job_outside_team")
    world.admin.jobs.delete(red, "tied")
    assert world.admin.apply(ADMIN, data).unchanged == 0
    follower, called = world.job("follower"), world.job("called")
    assert (follower.after, follower.target, follower.version) == (["renamed"], "three", 2)
    assert (called.enabled, called.target, called.version) == (False, "three", 2)


def test_a_leader_and_its_follower_change_teams_only_together(world, red):
    world.add()
    world.add("follower", after=["job"])
    assert refusal_of(world.admin.jobs.update, ADMIN, "job", {"team": "blue"}) == (
        409,
        "still_named",
    )
    both = [JOB | {"team": "blue"}, JOB | {"team": "blue", "name": "follower", "after": ["job"]}]
    assert len(world.admin.apply(ADMIN, {"jobs": both}).changes) == 2


def test_a_later_team_of_the_same_name_inherits_nothing(world, red):
    token = world.admin.tokens.create(ADMIN, {"name": "ci", "role": "admin", "team": "red"}).token
    world.admin.users.create(
        ADMIN, {"name": "member", "password": "correct horse", "teams": {"red": "admin"}}
    )
    world.admin.jobs.create(red, JOB)
    end_run(world, Status.FAILED)
    assert refusal_of(world.admin.teams.delete, ADMIN, "red") == (409, "team_not_empty")
    world.admin.jobs.delete(red, "job")
    world.admin.teams.delete(ADMIN, "red")
    add_team(world, "red")
    assert refusal_of(world.admin.tokens.authenticate, token) == (401, "token_invalid")
    assert world.admin.users.listed(ADMIN)[0].teams == {}
    assert world.admin.runs.page(red, RunQuery()).items == []
    assert [each.action for each in world.admin.history.audit(red, AuditQuery()).items] == [
        "team.set"
    ]


def test_alerts_go_to_the_teams_default_channels_or_else_the_installations(world, red):
    world.add_channel()
    world.admin.channels.put(red, "ops", {"url": URL, "default": True})
    for name, team in (("job", "red"), ("of-blue", "blue"), ("plain", None)):
        world.add(name, team=team)
        end_run(world, Status.FAILED, name)
    assert [(each.job, each.channel) for each in world.alerts()] == [
        ("job", "red/ops"),
        ("of-blue", "ops"),
        ("plain", "ops"),
    ]


@pytest.mark.parametrize("query", ["template=/etc/hostname", "to=a;TEMPLATE=x", "%74emplate=x"])
def test_only_a_trusted_teams_channel_can_name_a_file(world, red, query):
    channel = {"url": f"discord://123/abc?{query}"}
    assert refusal_of(world.admin.channels.put, red, "ops", channel) == [
        ("url", "parameter_needs_trust")
    ]
    assert refusal_of(world.admin.apply, red, {"jobs": [], "channels": {"ops": channel}}) == [
        ("channels.red/ops.url", "parameter_needs_trust")
    ]
    assert world.admin.channels.put(red, "ops", {"url": f"{URL}?+X-Key=1&method=PUT"}).team == "red"


def test_a_token_for_a_job_follows_its_renaming_and_sees_no_other(world):
    world.add()
    world.add("follower", after=["job"])
    wanted = {"name": "ci", "role": "operator", "jobs": ["job"]}
    assert refusal_of(world.admin.tokens.create, ADMIN, wanted | {"role": "admin"}) == [
        ("role", "admin_of_jobs")
    ]
    assert refusal_of(world.admin.tokens.create, ADMIN, wanted | {"jobs": []})[0][0] == "jobs"
    secret = world.admin.tokens.create(ADMIN, wanted).token
    holder = world.admin.tokens.authenticate(secret)
    world.admin.jobs.update(ADMIN, "job", {"name": "renamed"})
    assert world.admin.tokens.listed(ADMIN)[0].jobs == ["renamed"]
    assert world.admin.runs.start(holder, "renamed", {}).job == "renamed"
    assert world.admin.jobs.get(holder, "renamed").followers == []
    assert refusal_of(world.admin.runs.start, holder, "follower", {}) == (404, "job_not_found")
    world.sql("UPDATE tokens SET job_ids = 'damaged'")
    assert (
        refusal_of(world.admin.jobs.page, world.admin.tokens.authenticate(secret), JobQuery())[0]
        == 403
    )


def test_mending_an_unreadable_job_leaves_it_in_its_team(world, red):
    world.add(team="blue")
    world.sql("UPDATE job_versions SET definition = 'damaged'")
    assert world.admin.jobs.update(ADMIN, "job", {"script": "true"}).team == "blue"


def test_a_team_that_has_changed_since_a_run_was_queued_is_checked_again(world, stepped_node):
    add_team(world, "red", user=None, trusted=True)
    world.add(team="red")
    node = stepped_node()
    world.start()
    node.work_off()
    for change in ({"labels": ["elsewhere"]}, {"user": pwd.getpwuid(os.geteuid()).pw_name}):
        world.start()
        world.sql("UPDATE teams SET settings = :settings", settings=json.dumps(change))
        node.work_off()
    assert world.story() == ["succeeded", "failed:team_labels_only", "failed:team_needs_user"]
