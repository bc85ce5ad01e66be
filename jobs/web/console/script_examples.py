"""What the job form says of each built-in script type."""

from typing import NamedTuple

from jobs.i18n import _


class ScriptExample(NamedTuple):
    meaning: str
    script: str


def script_examples() -> dict[str, ScriptExample]:
    return {
        "shell": ScriptExample(
            _("A command or a script, run as cron would. A first line with #! is obeyed."),
            "pg_dump shop > /backups/shop.sql",
        ),
        "python": ScriptExample(
            _("Python source, run in a new interpreter."),
            'import shutil\nprint(shutil.disk_usage("/").free)',
        ),
        "callable": ScriptExample(
            _("A Python function, named by its module."), "shop.tasks:send_invoices"
        ),
        "http": ScriptExample(
            _("One request: a method and a URL, any headers, and a body after a blank line."),
            'POST https://example.com/hook\nContent-Type: application/json\n\n{"full": true}',
        ),
        "sql": ScriptExample(
            _("SQL statements, for the database whose URL is in the variable DATABASE_URL."),
            "DELETE FROM sessions WHERE expires_at < CURRENT_TIMESTAMP;",
        ),
        "external": ScriptExample(
            _("A job that runs elsewhere and calls its hook. It needs no script here."),
            "/opt/backup; curl -fsS -m 10 --retry 5 HOOK/$?",
        ),
        "celery": ScriptExample(
            _("The name of a task, sent to the broker in the variable CELERY_BROKER_URL."),
            "shop.tasks.send_invoices",
        ),
    }
