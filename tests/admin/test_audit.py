import pytest

from jobs.errors import ForbiddenError
from jobs.i18n.language import reading_in
from jobs.model.access import Actor, ActorKind, Role
from jobs.model.queries import AuditQuery, PageQuery
from jobs.web.api.paging import page_of
from tests.support.world import ADMIN, START


def found(world, **query):
    entries = world.admin.history.audit(ADMIN, AuditQuery(**query)).items
    return [f"{entry.action} {entry.subject}" for entry in entries[::-1]]


def test_the_search_follows_a_rename_and_leaves_out_other_holders_of_the_name(world):
    admin = world.admin
    for step in (
        lambda: world.add("Übung"),
        lambda: admin.cluster.put_pool(Actor("Jörg", Role.ADMIN), "Übung", {"limit": 1}),
        lambda: admin.jobs.update(ADMIN, "Übung", {"name": "drill"}),
        lambda: world.add("Übung"),
    ):
        step()
        world.advance(minutes=1)
    history = ["job.created Übung", "job.updated drill"]
    assert found(world, subject="drill") == found(world, q="RIL") == history
    assert found(world, subject="Übung") == found(world, q="üB") == found(world)
    assert found(world, q="JÖR") == ["pool.set Übung"]
    assert found(world, q="%") == found(world, subject="dri") == []
    second, third = (START.replace(minute=minute) for minute in (1, 2))
    assert found(world, since=second, until=third) == ["pool.set Übung"]


def test_a_token_and_a_user_of_one_name_are_told_apart(world):
    admin, password = world.admin, "correct horse"
    token = admin.tokens.create(ADMIN, {"name": "ada", "role": "admin"}).token
    admin.users.create(ADMIN, {"name": "ada", "role": "admin", "password": password})
    user = admin.sign_ins.actor_of(admin.sign_ins.sign_in("ada", password))
    admin.jobs.create(admin.tokens.authenticate(token), {"name": "job", "script": "true"})
    admin.runs.start(user, "job", {})
    entries = admin.history.audit(ADMIN, AuditQuery(actor="ada")).items
    assert [entry.actor_kind for entry in entries] == [ActorKind.USER, ActorKind.TOKEN]


def test_lists_page_backwards_as_they_page_forwards(world):
    for name in "abcde":
        world.admin.cluster.put_pool(ADMIN, name, {"limit": 1})
    pools = world.admin.cluster.pools(ADMIN)
    for page in (
        lambda cursor: world.admin.history.audit(ADMIN, AuditQuery(limit=2, cursor=cursor)),
        lambda cursor: page_of(pools, PageQuery(limit=2, cursor=cursor)),
    ):
        first = page(None)
        second = page(first.next_cursor)
        last = page(second.next_cursor)
        assert (first.previous_cursor, last.next_cursor, len(last.items)) == (None, None, 1)
        assert (page(last.previous_cursor), page(second.previous_cursor)) == (second, first)


def test_a_refusal_names_roles_in_the_readers_language():
    with reading_in("ja"):
        with pytest.raises(ForbiddenError) as refusal:
            Actor("ada", Role.VIEWER).require(Role.ADMIN)
        assert "管理者" in str(refusal.value)
        assert "viewer" not in str(refusal.value).lower()
