"""One cache of compiled SQL for all worlds, since compiling took most of a short test's time."""

from sqlalchemy import event
from sqlalchemy.util import LRUCache


class _SharedCache:
    """SQLAlchemy's keys begin with the engine's own dialect object. These use its name."""

    def __init__(self):
        self._compiled = LRUCache(3000)

    def get(self, key):
        return self._compiled.get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        self._compiled[(key[0].name, *key[1:])] = compiled


_CACHE = _SharedCache()


def share_compiled_statements(engine):
    @event.listens_for(engine, "engine_connect")
    def use_the_shared_cache(connection):
        connection.execution_options(compiled_cache=_CACHE)
