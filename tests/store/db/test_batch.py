"""Rows and keys that travel as one JSON parameter."""

from datetime import datetime

import pytest
from sqlalchemy import select

from jobs.store.access import audit
from jobs.store.db.batch import among
from jobs.store.db.schema import audit as entries
from tests.support.world import ADMIN

AWKWARD = ['"', "'", "\\", "\\u0000", "\n\t", "007", "1e5", "null", "[1]", "日本語 😀", " "]


def test_awkward_text_arrives_and_matches_as_it_is(world):
    with world.store.write() as tx:
        audit.note_all(tx, "root", [("tried", text, {"text": text}) for text in [*AWKWARD, "7"]])
        query = select(entries.c.subject, entries.c.details).order_by(entries.c.id)
        found = tx.execute(query.where(among(entries.c.subject, AWKWARD))).all()
    assert found == [(text, {"text": text}) for text in AWKWARD]


def test_neither_rows_nor_keys_have_a_limit(world):
    with world.store.write() as tx:
        audit.note_all(tx, "root", (("tried", str(number), {}) for number in range(4001)))
        query = select(entries.c.id).where(among(entries.c.id, range(70_000)))
        assert len(tx.execute(query).all()) == 4001


@pytest.mark.parametrize("offset", ["+16:00", "-18:00", "+05:30:20"])
def test_a_time_of_any_offset_is_the_same_instant(world, offset):
    until = datetime.fromisoformat(f"2028-01-01T00:00:00{offset}")
    world.add()
    world.admin.jobs.pause(ADMIN, "job", {"until": until.isoformat()})
    assert world.job().pause.until == until
