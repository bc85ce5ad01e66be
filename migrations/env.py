"""Runs migrations on the connection that jobs.store.db.migrate hands over."""

from typing import Any, Literal

from alembic import context
from sqlalchemy import TypeDecorator

from jobs.store.db import types
from jobs.store.db.migrate import VERSION_TABLE
from jobs.store.db.schema import metadata

_PLAIN_NUMBERS = {
    types.Number: "sa.Integer()",
    types.BigNumber: "sa.BigInteger()",
    types.Seconds: "sa.Double()",
}


def _render_type(kind: str, item: Any, _: object) -> str | Literal[False]:
    """Write new migrations in plain types, so that they outlive changes to ours."""
    if kind != "type":
        return False
    if isinstance(item, types.UtcTime):
        return 'sa.DateTime(timezone=True).with_variant(sa.BigInteger(), "sqlite")'
    for ours, plain in _PLAIN_NUMBERS.items():
        if type(item) is ours:
            return plain
    return "sa.Text()" if isinstance(item, TypeDecorator) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
    render_as_batch=True,
    render_item=_render_type,
)
context.run_migrations()
