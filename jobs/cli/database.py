"""`jobclock db`: commands that work on the database itself, with no service in between."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.options import DbOption
from jobs.cli.terminal import note, say
from jobs.i18n import _

commands = typer.Typer()
group = typer.Typer(help=_("Back up, restore or move the database."), no_args_is_help=True)
commands.add_typer(group, name="db")

BackupFile = Annotated[Path, typer.Argument(metavar="FILE", help=_("The backup file."))]


@group.command(help=_("Write the database to a new file. The service may be running."))
def backup(file: BackupFile, db: DbOption = None) -> None:
    from jobs.settings import Settings
    from jobs.store.db.backup import back_up
    from jobs.store.db.database import Database

    with closing(Database(Settings.load(db=db).database_url)) as database:
        back_up(database, file)
    _report_copy(database, file)


@group.command(help=_("Fill an empty database from a backup."))
def restore(file: BackupFile, db: DbOption = None) -> None:
    from jobs.settings import Settings
    from jobs.store.db import backup
    from jobs.store.db.database import Database

    settings = Settings.load(db=db)
    if not settings.db:
        settings.data_folder.create()
    with closing(Database(settings.database_url)) as database:
        backup.restore(database, file)
    _report_copy(file, database)


@group.command(help=_("Copy everything into an empty database, as from SQLite to PostgreSQL."))
def copy(
    url: Annotated[str, typer.Argument(metavar="URL", help=_("The database to copy into."))],
    db: DbOption = None,
) -> None:
    from jobs.settings import Settings
    from jobs.store.db.copying import move
    from jobs.store.db.database import Database

    settings = Settings.load(db=db)
    with closing(Database(settings.database_url)) as source, closing(Database(url)) as target:
        move(source, target, node_timeout=settings.node_timeout)
    _report_copy(source, target)


def _report_copy(source: object, target: object) -> None:
    say(_("Copied {source} to {target}.").format(source=source, target=target))
    note(_("Stored secrets can be read only with the same secret key, which is not copied."))
