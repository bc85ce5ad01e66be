"""The template environment. It escapes everything, translations included."""

from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from jobs import i18n
from jobs.formats.yaml.writer import write_yaml
from jobs.home import new_key
from jobs.i18n import terms
from jobs.model.access import Role
from jobs.model.limits import COUNTED_CALLS
from jobs.model.run import FAILURES
from jobs.model.user import SHORT_PASSWORD
from jobs.web.console import short_forms
from jobs.web.console.differences import as_lines, changed_lines
from jobs.web.console.forms.form import Texts
from jobs.web.console.step_graph import BOX_HEIGHT, step_graph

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
    pgettext=i18n.pgettext,
    ngettext=i18n.ngettext,
    language=i18n.current_language,
    languages=i18n.languages,
    language_name=short_forms.language_name,
    terms=terms,
    Texts=Texts,
    language_choices=lambda: [(each, short_forms.language_name(each)) for each in i18n.languages()],
    new_key=new_key,
    weekday_names=short_forms.weekday_names,
    unit_name=short_forms.unit_name,
    Role=Role,
    BOX_HEIGHT=BOX_HEIGHT,
    COUNTED_CALLS=COUNTED_CALLS,
    FAILURES=FAILURES,
    SHORT_PASSWORD=SHORT_PASSWORD,
)
templates.filters.update(
    number=i18n.format_number,
    moment=i18n.format_moment,
    duration=i18n.format_duration,
    short_time=short_forms.short_time,
    weekday=short_forms.weekday,
    relative_time=short_forms.relative_time,
    brief=short_forms.brief_duration,
    reported=short_forms.reported_value,
    task_title=short_forms.task_title,
    output_query=short_forms.output_query,
    megabytes=short_forms.megabytes,
    changed_lines=changed_lines,
    yaml=write_yaml,
    date=short_forms.plain_date,
    calendar_range=short_forms.calendar_range,
    as_time=short_forms.as_time,
    as_choices=lambda values: [(value, value) for value in values],
    prefixed=lambda mapping, prefix: {prefix + name: text for name, text in mapping.items()},
    segment=lambda name: quote(name, safe=""),
    as_lines=as_lines,
    step_graph=step_graph,
    zip=zip,
)
