"""Keeps the catalogs in locales/ in step with the source.

python -m tools.catalogs            extract the messages and update every catalog
python -m tools.catalogs pt_BR      the same, and start a catalog for a new language
"""

import copy
import io
import sys
from contextlib import redirect_stderr
from datetime import UTC, datetime
from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import write_po

import jobs
from jobs import i18n

_ROOT = Path(jobs.__file__).parents[1]
_SOURCES = [("**.py", "python"), ("**.html", "jinja2")]
_OPTIONS = {"**.html": {"trimmed": "true", "silent": "false"}}
_KEYWORDS = {
    "_": None,
    "gettext": None,
    "ngettext": (1, 2),
    "pgettext": ((1, "c"), 2),
    "message": ((1, "c"), 2),
    "plural": ((1, "c"), 2, 3),
}


def source_messages() -> Catalog:
    """Every message in the source, as the English catalog."""
    catalog = _empty_catalog(i18n.ENGLISH)
    # The tests also run this with each release's Python, and 0.1.0 has only the first package.
    for package in (_ROOT / "jobs", _ROOT / "jobclock"):
        found = extract_from_dir(
            package, _SOURCES, _OPTIONS, _KEYWORDS, ["Translators:"], strip_comment_tags=True
        )
        with redirect_stderr(io.StringIO()):  # Babel warns of f-strings, even in parameters.
            entries = list(found)
        for file, _, text, comments, code in entries:
            place = f"{package.name}/{file}", 0
            catalog.add(text, text, [place], auto_comments=comments, context=code)
    return catalog


def update(language: str, source: Catalog) -> None:
    path = _ROOT / "locales" / language / i18n.CATALOG_PATH
    catalog = source
    if language != i18n.ENGLISH:
        catalog = i18n.read_catalog(language) if path.exists() else _empty_catalog(language)
        template = copy.deepcopy(source)
        for entry in template:
            entry.string = ("", "") if entry.pluralizable else ""
        catalog.update(template, no_fuzzy_matching=True, update_creation_date=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        write_po(file, catalog, width=100, ignore_obsolete=True, include_lineno=False)


def _empty_catalog(language: str) -> Catalog:
    origin = "Generated from the source" if language == i18n.ENGLISH else "Model-made translation"
    # A fixed date keeps the files from changing when no message has.
    date = datetime(2026, 12, 25, tzinfo=UTC)
    return Catalog(
        locale=language,
        header_comment=f"# {origin}. docs/contributing.md says how to correct it.",
        project="jobclock",
        version=jobs.__version__,
        msgid_bugs_address="jobclock",
        last_translator="jobclock",
        language_team="jobclock",
        creation_date=date,
        revision_date=date,
        fuzzy=False,
    )


if __name__ == "__main__":
    messages = source_messages()
    for each in {i18n.ENGLISH, *i18n.languages(), *sys.argv[1:]}:
        update(each, messages)
