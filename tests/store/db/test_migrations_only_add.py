"""Migrations only add, so a released node can go on using a database that a later one migrated."""

from contextlib import closing

import pytest
from alembic import command
from sqlalchemy import inspect

from jobs.store.db.database import Database
from jobs.store.db.migrate import VERSION_TABLE, alembic_config, migrate
from tests.releases.installing import RELEASES
from tests.support.marks import on_postgres


def described(tx):
    """Each part of the schema, under its table, its kind and its name."""
    inspector, parts = inspect(tx.connection), {}
    for table in set(inspector.get_table_names()) - {VERSION_TABLE}:
        parts[table, "primary key", ""] = inspector.get_pk_constraint(table)
        for column in inspector.get_columns(table):
            sql_type = column["type"].compile(tx.connection.dialect)
            parts[table, "column", column["name"]] = column | {"type": sql_type}
        for index in inspector.get_indexes(table):
            options = {key: str(value) for key, value in index.get("dialect_options", {}).items()}
            kind = "unique index" if index["unique"] else "index"
            parts[table, kind, index["name"]] = index | {"dialect_options": options}
        constraints = {
            "unique": inspector.get_unique_constraints(table),
            "check": inspector.get_check_constraints(table),
            "foreign key": inspector.get_foreign_keys(table),
        }
        for kind, found in constraints.items():
            parts |= {(table, kind, each["name"]): each for each in found}
    return parts


def breaches(before, after):
    changed = [key for key in before if after.get(key) != before[key]]
    released_tables = {table for table, *_ in before}
    added = {
        key: part for key, part in after.items() if key not in before and key[0] in released_tables
    }
    return changed + [key for key, part in added.items() if could_refuse_a_write(key, part, added)]


def could_refuse_a_write(key, part, added):
    table, kind, _ = key
    if kind == "column":
        return not part["nullable"] and part["default"] is None
    if kind == "index":
        return False
    # A constraint ignores the rows in which one of its columns is null, as a release leaves it.
    names = part.get("column_names") or part.get("constrained_columns") or []
    new_columns = (added.get((table, "column", name)) for name in names)
    return not any(column and column["default"] is None for column in new_columns)


@pytest.fixture(params=RELEASES, ids=lambda release: release.version)
def database(request, database_url):
    """An empty database in a release's format."""
    with closing(Database(database_url)) as database:
        with database.write() as tx:
            command.upgrade(alembic_config(tx), request.param.format)
        yield database


def test_the_migrations_since_a_release_only_add(database):
    with database.read() as tx:
        before = described(tx)
    migrate(database)
    with database.read() as tx:
        assert breaches(before, described(tx)) == []


@on_postgres
def test_each_kind_of_breach_is_noticed(database):
    harmless = [
        "ALTER TABLE pools ADD owner text UNIQUE",
        "ALTER TABLE pools ADD weight int NOT NULL DEFAULT 1",
        "CREATE INDEX by_host ON nodes (host)",
        "CREATE TABLE extra (id int PRIMARY KEY)",
    ]
    harmful = [
        "DROP TABLE wrong_guesses",
        "ALTER TABLE nodes RENAME host TO machine",
        "ALTER TABLE nodes ALTER slots TYPE bigint",
        "ALTER TABLE jobs ALTER source SET NOT NULL",
        "ALTER TABLE jobs ADD owner text NOT NULL",
        "ALTER TABLE nodes ADD CHECK (slots > 0)",
        "ALTER TABLE sign_ins DROP CONSTRAINT sign_ins_user_name_fkey",
        "CREATE UNIQUE INDEX one_name ON nodes (name)",
        "DROP INDEX runs_active; CREATE INDEX runs_active ON runs (job_id, finished_at)",
    ]
    with database.write() as tx:
        for statement in harmless + harmful:
            before = described(tx)
            tx.connection.exec_driver_sql(statement)
            assert bool(breaches(before, described(tx))) == (statement in harmful), statement
