"""What a forked command finds loaded already. The forking process imports this once.

jobs.cli is left out, since it reads the language and looks at the terminal while it loads.
"""

import gc
from importlib import import_module

for name in (
    "jobs.app",
    "jobs.admin.doctor",
    "jobs.client",
    "jobs.formats.files",
    "jobs.web.server",
    "jobs.web.site",
    "httpcore",
    "rich.console",
    "sqlalchemy.dialects.postgresql.psycopg",
    "psycopg",
    "typer",
    "uvicorn.lifespan.on",
    "uvicorn.protocols.http.auto",
):
    import_module(name)

# Apprise loads all its plugins when it reads its first URL.
import_module("apprise").Apprise.instantiate("json://127.0.0.1/")

# A collection in a forked process would touch, and so copy, every page of these modules.
gc.collect()
gc.freeze()
