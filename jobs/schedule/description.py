"""A schedule in words, in the reader's language."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from cron_descriptor import ExpressionDescriptor, FormatError, Options

from jobs.errors import BadValueError
from jobs.i18n import _, current_language, format_duration, format_moment
from jobs.schedule.cron import REBOOT, START, Cron, parse_cron
from jobs.schedule.on_calendar import is_on_calendar, parse_on_calendar
from jobs.schedule.triggers import Schedule

# cron-descriptor wants full locale names, and silently answers in English to any other.
_DESCRIPTOR_LOCALES = {
    **{language: f"{language}_{language.upper()}" for language in ("de", "es", "fr", "it")},
    **{language: f"{language}_{language.upper()}" for language in ("nl", "pl", "ru", "tr")},
    "ja": "ja_JP",
    "ko": "ko_KR",
    "pt_BR": "pt_PT",
    "zh_CN": "zh_CN",
    "zh_TW": "zh_TW",
}


def describe(
    schedule: Schedule, *, after: Sequence[str] = (), after_failure: Sequence[str] = ()
) -> str:
    """`after` and `after_failure` name the jobs whose runs also start this one."""
    parts = _describe_times(schedule)
    if schedule.offset and schedule.triggers:
        later = _("{times}, plus {duration} of jitter")
        parts = [later.format(times="; ".join(parts), duration=format_duration(schedule.offset))]
    parts += [_("After “{name}” succeeds").format(name=name) for name in after]
    parts += [_("After “{name}” fails").format(name=name) for name in after_failure]
    return "; ".join(parts) or _("On demand only")


def _describe_times(schedule: Schedule) -> list[str]:
    if schedule.every:
        return [_("Every {interval}").format(interval=format_duration(schedule.every))]
    if schedule.at:
        time = format_moment(schedule.at.astimezone(schedule.zone))
        return [_("Once, at {time}").format(time=time)]
    parts = [_describe_cron(cron) for cron in schedule.crons]
    parts += [
        _describe_on_calendar(text, schedule) for text in schedule.cron if is_on_calendar(text)
    ]
    if REBOOT in schedule.events:
        parts.append(_("Once each time a node's machine boots"))
    if START in schedule.events:
        parts.append(_("Each time a node starts"))
    return parts


def _describe_on_calendar(text: str, schedule: Schedule) -> str:
    event = parse_on_calendar(text)
    if (cron := event.as_cron()) and event.timezone in (None, schedule.timezone):
        with suppress(BadValueError):  # It may never fire.
            return _describe_cron(parse_cron(cron, both_days=True))
    return text


def _describe_cron(cron: Cron) -> str:
    second, minute, hour, day, month, weekday = cron.plain
    if not cron.either_day and "*" in (day[0], weekday[0]):
        return _describe_fields(cron.plain, current_language())
    # cron-descriptor's word between the two day fields differs by language and release.
    both = _("Only on days that fit both: {by_date}; and: {by_weekday}")
    return (_("{by_date}; and also: {by_weekday}") if cron.either_day else both).format(
        by_date=_describe_fields((second, minute, hour, day, month, "*"), current_language()),
        by_weekday=_describe_fields(
            (second, minute, hour, "*", month, weekday), current_language()
        ),
    )


@lru_cache(maxsize=1024)
def _describe_fields(fields: tuple[str, ...], language: str) -> str:
    options = Options(
        locale_code=_DESCRIPTOR_LOCALES.get(language, "en_US"),
        use_24hour_time_format=True,
        six_field_expression_has_seconds=True,
    )
    expression = " ".join(fields[1:] if fields[0] == "0" else fields)
    try:
        return str(ExpressionDescriptor(expression, options).get_description())
    except FormatError:  # cron-descriptor cannot describe a few forms, such as L in a list.
        return expression
