"""Creates SQLAlchemy's engine, with the settings that both kinds of database share."""

from typing import Any

from sqlalchemy import URL, Engine, create_engine
from sqlalchemy.exc import ArgumentError

from jobs.errors import SetupError
from jobs.messages import message
from jobs.store.db.urls import BAD_URL

_POOL_WAIT_SECONDS = 10


def open_engine(url: URL, *, connections: int, **options: Any) -> Engine:
    try:
        return create_engine(
            url,
            pool_size=connections,
            max_overflow=connections,
            pool_timeout=_POOL_WAIT_SECONDS,
            pool_use_lifo=True,
            hide_parameters=True,
            **options,
        )
    except ImportError:
        raise SetupError(
            message(
                "extra_missing",
                "This needs the package {package}. Install jobclock with its “{extra}” extra.",
                package="psycopg",
                extra="postgres",
            )
        ) from None
    except (ArgumentError, ValueError):
        raise SetupError(BAD_URL) from None
