"""The script types that come with jobclock. A new one needs its own file, and one line here."""

from jobs.scripts import callable, celery, external, http, python, shell, sql
from jobs.scripts.script_type import BuiltInType

BUILT_IN: dict[str, BuiltInType] = {
    "shell": shell.TYPE,
    "python": python.TYPE,
    "callable": callable.TYPE,
    "http": http.TYPE,
    "sql": sql.TYPE,
    "celery": celery.TYPE,
    external.NAME: external.TYPE,
}
