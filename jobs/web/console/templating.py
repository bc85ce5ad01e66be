"""The template environment. It escapes everything, translations included."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from jobs import i18n
from jobs.formats.yaml_writer import write_yaml
from jobs.model.access import Role
from jobs.model.run import FAILURES, Status
from jobs.model.user import SHORT_PASSWORD
from jobs.web.console import wording
from jobs.web.console.differences import changed_lines

templates = Environment(
    loader=PackageLoader("jobs.web.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals.update(
    _=i18n.gettext,
    ngettext=i18n.ngettext,
    language=i18n.current_language,
    languages=i18n.languages,
    zip=zip,
    Role=Role,
    Status=Status,
    FAILURES=FAILURES,
    SHORT_PASSWORD=SHORT_PASSWORD,
)
templates.filters.update(
    number=i18n.format_number,
    moment=i18n.format_moment,
    duration=i18n.format_duration,
    clock=wording.clock,
    weekday=wording.weekday,
    distance=wording.distance,
    brief=wording.brief_duration,
    megabytes=wording.megabytes,
    language_name=wording.language_name,
    in_words=wording.status_in_words,
    changed_lines=changed_lines,
    yaml=write_yaml,
)
