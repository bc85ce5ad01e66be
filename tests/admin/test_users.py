from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from argon2 import PasswordHasher

from jobs.admin import passwords
from jobs.admin.sign_ins import SignIns
from jobs.admin.users import UserAdmin
from jobs.errors import JobclockError
from jobs.model.access import Actor, Role
from jobs.store.access import users as stored
from jobs.store.catalog.secrets import Vault
from tests.support.marks import on_sqlite
from tests.support.world import ADMIN

PASSWORD = "correct horsé"


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher(1, 8, 1))


@pytest.fixture
def users(world):
    return UserAdmin(world.store, world.admin.vault)


@pytest.fixture
def sign_ins(world):
    return SignIns(world.store)


def add(users, name, role="admin"):
    users.create(ADMIN, {"name": name, "role": role, "password": PASSWORD})


def outcome(action, *arguments):
    try:
        action(*arguments)
    except JobclockError as error:
        return error.problems[0].message.code if hasattr(error, "problems") else error.code
    return "done"


def at_once(action, arguments):
    barrier = Barrier(len(arguments))

    def run(each):
        barrier.wait()
        return outcome(action, *each)

    with ThreadPoolExecutor(len(arguments)) as pool:
        return sorted(pool.map(run, arguments))


def test_the_link_creates_one_admin_however_many_use_it_at_once(users):
    key = users.invitation()
    first = {"name": "first", "password": PASSWORD}
    for wrong in ("", "é", key[:-5], Vault("other").seal("create the first admin")):
        assert outcome(users.create_first, wrong, first) == "used_link"
    assert outcome(users.create_first, key, first | {"password": "short"}) == "short_password"

    tries = [(key, first | {"name": f"user-{n}"}) for n in range(6)]
    assert at_once(users.create_first, tries) == ["done"] + ["used_link"] * 5
    assert [user.role for user in users.listed(ADMIN)] == ["admin"]
    assert users.invitation() is None


def test_an_admin_always_remains(users):
    add(users, "one")
    add(users, "two")
    assert at_once(users.delete, [(ADMIN, "one"), (ADMIN, "two")]) == ["done", "last_admin"]
    [last] = users.listed(ADMIN)
    assert outcome(users.update, ADMIN, last.name, {"role": "viewer"}) == "last_admin"
    assert users.listed(ADMIN) == [last]


def test_a_sign_in_follows_its_user_and_ends(world, users, sign_ins):
    add(users, "root")
    add(users, "ops", "viewer")
    secret = sign_ins.sign_in(" ops ", "correct horse\u0301")
    assert sign_ins.actor_of(secret) == Actor("ops", Role.VIEWER)
    users.update(ADMIN, "ops", {"role": "operator"})
    assert sign_ins.actor_of(secret) == Actor("ops", Role.OPERATOR)

    for end in (
        sign_ins.sign_out,
        lambda _: world.advance(days=14),
        lambda _: users.update(ADMIN, "ops", {"password": PASSWORD}),
        lambda _: users.delete(ADMIN, "ops"),
    ):
        secret = sign_ins.sign_in("ops", PASSWORD)
        assert sign_ins.actor_of(secret)
        end(secret)
        assert sign_ins.actor_of(secret) is None


@pytest.mark.parametrize("name", ["root", "no\0body"])
def test_guessing_is_slowed_alike_for_known_and_unknown_names(world, users, sign_ins, name):
    add(users, "root")
    guesses = at_once(sign_ins.sign_in, [(name, f"guess {n}") for n in range(8)])
    assert guesses == ["too_many_guesses"] * 3 + ["wrong_password"] * 5
    world.advance(seconds=2)
    assert outcome(sign_ins.sign_in, name, "guess") == "wrong_password"
    world.advance(seconds=3)
    assert outcome(sign_ins.sign_in, name, PASSWORD) == "too_many_guesses"
    world.advance(seconds=1)
    expected = "done" if name == "root" else "wrong_password"
    assert outcome(sign_ins.sign_in, name, PASSWORD) == expected


@on_sqlite
def test_changing_a_password_needs_the_old_one_and_ends_other_sign_ins(world, users, sign_ins):
    add(users, "root")
    elsewhere = sign_ins.sign_in("root", PASSWORD)
    change = {"current_password": "wrong", "password": "a new password"}
    assert outcome(sign_ins.change_password, ADMIN, change) == "wrong_password"
    here = sign_ins.change_password(ADMIN, change | {"current_password": PASSWORD})
    assert (sign_ins.actor_of(here), sign_ins.actor_of(elsewhere)) == (ADMIN, None)
    assert outcome(sign_ins.sign_in, "root", PASSWORD) == "wrong_password"
    with world.store.read() as tx:
        assert stored.password_hash(tx, "root").startswith("$argon2id$")


@on_sqlite
def test_only_admins_manage_users(users):
    add(users, "root")
    operator, user = Actor("ops", Role.OPERATOR), {"name": "ops", "password": PASSWORD}
    assert {
        outcome(users.listed, operator),
        outcome(users.create, operator, user | {"role": "admin"}),
        outcome(users.update, operator, "root", {"password": PASSWORD}),
        outcome(users.delete, operator, "root"),
        outcome(users.restore_admin, operator, user),
    } == {"forbidden"}
    assert outcome(add, users, "root") == outcome(add, users, "jobclock") == "name_taken"
    assert outcome(users.delete, ADMIN, "\0") == "user_not_found"


def test_a_name_is_the_same_in_any_letter_case(users, sign_ins):
    add(users, "Änna", "viewer")
    assert sign_ins.actor_of(sign_ins.sign_in("äNNA", PASSWORD)).name == "Änna"
    assert outcome(add, users, "änna") == outcome(add, users, "Jobclock") == "name_taken"
    users.restore_admin(ADMIN, {"name": "änna", "password": PASSWORD})
    assert [(user.name, user.role) for user in users.listed(ADMIN)] == [("Änna", "admin")]
    for name in ("Änna", "Nobody"):
        spellings = [name, name.lower(), name.upper()] * 2
        outcomes = [outcome(sign_ins.sign_in, each, "wrong") for each in spellings]
        assert outcomes == ["wrong_password"] * 5 + ["too_many_guesses"]


def test_stored_users_that_differ_only_in_case_both_sign_in(world, users, sign_ins):
    add(users, "Anna")
    add(users, "other")
    world.sql("UPDATE users SET name = 'anna' WHERE name = 'other'")
    for name in ("Anna", "anna"):
        assert sign_ins.actor_of(sign_ins.sign_in(name, PASSWORD)).name == name
    third = {"name": "ANNA", "password": PASSWORD}
    assert outcome(users.restore_admin, ADMIN, third) == "name_taken"
