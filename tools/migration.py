"""Drafts the migration for a change to jobs/store/db/schema.py.

python -m tools.migration "Add the owner of a pool."
"""

import sys
from tempfile import TemporaryDirectory

from alembic import command

from jobs.resources import resource_folder
from jobs.store.db.database import Database
from jobs.store.db.migrate import alembic_config, migrate

if __name__ == "__main__":
    number = len(list(resource_folder("migrations").glob("versions/*.py"))) + 1
    with TemporaryDirectory() as folder:
        database = Database(f"sqlite:///{folder}/scratch.db")
        migrate(database)
        with database.write() as tx:
            command.revision(alembic_config(tx), sys.argv[1], True, rev_id=f"{number:04}")
