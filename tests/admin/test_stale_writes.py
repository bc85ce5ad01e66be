from concurrent.futures import ThreadPoolExecutor

import pytest
from argon2 import PasswordHasher

from jobs.admin import passwords
from jobs.errors import ConflictError, InvalidInputError
from tests.support.marks import on_postgres
from tests.support.waiting import wait_for
from tests.support.world import ADMIN

URL = "json://127.0.0.1:9/"
# Each kind has the part of the admin, its methods to save and to list, and three contents.
KINDS = {
    "channels": ("channels", "put", "listed", [{"url": f"{URL}{each}"} for each in "abc"]),
    "calendars": ("calendars", "put", "listed", [{"description": each} for each in "abc"]),
    "secrets": ("secrets", "put", "listed", [{"value": each} for each in "abc"]),
    "pools": ("cluster", "put_pool", "pools", [{"limit": each} for each in (1, 2, 3)]),
    "users": ("users", "update", "listed", [{"password": each * 10} for each in "abc"]),
}
_WAITING = """SELECT FROM pg_locks WHERE NOT granted AND pid IN
    (SELECT pid FROM pg_stat_activity WHERE datname = current_database())"""


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher(1, 8, 1))


def methods_of(world, kind):
    part, put, listed, contents = KINDS[kind]
    if kind == "users":
        world.admin.users.create(ADMIN, {"name": "it", "role": "admin", "password": "z" * 10})
    part = getattr(world.admin, part)

    def save(number, expected=None, name="it"):
        try:
            data = contents[number] | {"expected_version": expected}
            return getattr(part, put)(ADMIN, name, data).version
        except ConflictError as error:
            return error.code

    return save, lambda: [each.version for each in getattr(part, listed)(ADMIN)]


def test_a_save_from_an_older_version_is_refused(world):
    for kind in KINDS:
        save, versions = methods_of(world, kind)
        first = save(0, None if kind == "users" else "")
        second = save(1, first)
        refused = [save(2, first), save(2, ""), save(2, second, "gone")]
        assert refused == ["stale_version", "name_taken", "stale_version"], kind
        assert versions() == [second] != [first]
        assert [save(2)] == versions() != [second]


@on_postgres
def test_of_two_saves_from_one_version_only_one_wins(world, postgres):
    for kind in KINDS:
        save, versions = methods_of(world, kind)
        seen = save(0)
        with ThreadPoolExecutor(2) as threads, postgres.connect(world.store.url.database) as other:
            with other.transaction():
                # Both may read, and neither can write until both are under way.
                other.execute(f"LOCK {kind} IN EXCLUSIVE MODE")
                saves = [threads.submit(save, number, seen) for number in (1, 2)]
                wait_for(lambda other=other: _waiting(other) == 2)
            assert {each.result() for each in saves} == {"stale_version", *versions()}, kind


def _waiting(connection):
    connection.execute("SELECT pg_stat_clear_snapshot()")
    return connection.execute(_WAITING).rowcount


def test_a_version_follows_settings_and_not_use_and_hides_a_secret(world):
    admin = world.admin
    pool = admin.cluster.put_pool(ADMIN, "few", {"limit": 1})
    channel = admin.channels.put(ADMIN, "ops", {"url": URL})
    world.add(pool="few")
    world.start()
    world.sql("UPDATE channels SET last_sent_at = updated_at")
    assert admin.cluster.pools(ADMIN)[0].version == pool.version
    assert admin.channels.listed(ADMIN)[0].version == channel.version
    assert admin.channels.put(ADMIN, "ops", {"default": True}).version != channel.version
    assert len({admin.secrets.put(ADMIN, "A", {"value": "same"}).version for _ in "12"}) == 2
    user = admin.users.create(ADMIN, {"name": "ada", "role": "viewer", "password": "z" * 10})
    assert admin.users.update(ADMIN, "ada", {"role": "admin"}).version != user.version


def test_a_rollback_does_not_overwrite_a_newer_save(world):
    world.add()
    for script in ("second", "third"):
        world.admin.jobs.update(ADMIN, "job", {"script": script})
    with pytest.raises(ConflictError, match="since version 2"):
        world.admin.history.roll_back(ADMIN, "job", {"version": 1, "expected_version": "2"})
    restored = world.admin.history.roll_back(ADMIN, "job", {"version": 1, "expected_version": "3"})
    assert restored.script == "true"


def test_an_apply_does_only_what_its_preview_showed(world):
    admin = world.admin
    jobs = [{"name": name, "script": "new", "every": "1h"} for name in ("changed", "created")]
    request = {"jobs": jobs, "source": "file", "prune": True, "pools": {"few": 2}}
    admin.apply(ADMIN, {"jobs": [jobs[0] | {"script": "old"}], "source": "file"})
    for meanwhile in (
        lambda: admin.jobs.update(ADMIN, "changed", {"script": "a colleague's"}),
        lambda: admin.apply(ADMIN, {"jobs": [{"name": "more", "script": "x"}], "source": "file"}),
        lambda: admin.jobs.update(ADMIN, "more", {"script": "y"}),
        lambda: admin.cluster.put_pool(ADMIN, "few", {"limit": 9}),
        lambda: jobs[1].update(script="not previewed"),
        lambda: world.add("created"),
    ):
        seen = admin.apply(ADMIN, request | {"dry_run": True}).version
        meanwhile()
        with pytest.raises(ConflictError) as refusal:
            admin.apply(ADMIN, request | {"expected_version": seen})
        assert refusal.value.code == "stale_version"
    jobs.append({"name": "fresh", "script": "x", "every": "1h"})
    seen = admin.apply(ADMIN, request | {"dry_run": True}).version
    world.add("unrelated")
    world.plan(hours=2)
    result = admin.apply(ADMIN, request | {"expected_version": seen})
    assert (len(result.changes), result.version) == (4, None)


def test_a_rerun_with_a_key_starts_once(world):
    runs = world.admin.runs
    world.add(overlap="allow")
    first, second = world.start(), runs.start(ADMIN, "job", {}, idempotency_key="start")
    assert len({runs.rerun(ADMIN, first.id, idempotency_key="again").id for _ in "12"}) == 1
    for other_request in (
        lambda: runs.rerun(ADMIN, second.id, idempotency_key="again"),
        lambda: runs.rerun(ADMIN, second.id, idempotency_key="start"),
        lambda: runs.start(ADMIN, "job", {}, idempotency_key="again"),
    ):
        with pytest.raises(InvalidInputError, match="This key started run"):
            other_request()
    assert len(world.runs()) == 3
