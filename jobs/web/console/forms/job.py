"""The two views of a job's form: its inputs, and YAML."""

from collections.abc import Sequence
from typing import Any

from jobs.errors import InvalidInputError
from jobs.formats.yaml.writer import write_yaml
from jobs.model import refusals
from jobs.model.alerts import Alerts
from jobs.model.definition import JobDefinition
from jobs.model.policies import Retry
from jobs.model.timing import KINDS_OF_SCHEDULE
from jobs.rules.merging import Merged, merge
from jobs.schedule.durations import write_duration
from jobs.web.console.forms.form import Texts
from jobs.web.console.forms.inputs import (
    Checks,
    Duration,
    Flag,
    Items,
    Line,
    Number,
    Pairs,
    Text,
    Variables,
    whole_number,
)
from jobs.web.console.forms.layout import Fields, Layout
from jobs.web.console.forms.yaml_text import read_field, read_fields

NEW_JOB: Fields = {"cron": "0 0 * * *"}

_SCHEDULE = "schedule"
# Their order matters, so two people's items cannot simply be put together.
_MERGED_WHOLE = ((_SCHEDULE,), ("args",), ("steps",), ("alerts", "to"))
_JOB, _RETRY, _ALERTS = JobDefinition(name="job", script="true"), Retry(), Alerts()


class _Cron(Items):
    def read(self, texts: Texts) -> object:
        lines = super().read(texts)
        return lines[0] if isinstance(lines, list) and len(lines) == 1 else lines


class _Steps(Line):
    """The list under `steps:`, as in a job file."""

    def show(self, value: Any) -> Pairs:
        return [(self.name, write_yaml(value) if value else "")]

    def read(self, texts: Texts) -> object:
        text = texts.text(self.name)
        return read_field(text, self.name) if text.strip() else None


class _Recipients(Checks):
    """No list means the default channels, and an empty one means none."""

    def show(self, value: Any) -> Pairs:
        whom = "default" if value is None else "chosen" if value else "nobody"
        return [("whom", whom), *super().show(value)]

    def read(self, texts: Texts) -> object:
        if texts.text("whom") != "chosen":
            return [] if texts.text("whom") == "nobody" else None
        if chosen := super().read(texts):
            return chosen
        raise InvalidInputError.at(self.name, refusals.REQUIRED)


class _JobLayout(Layout):
    """A job has one schedule, so the three kinds are merged as one field."""

    def merge(self, base: Fields, mine: Fields, theirs: Fields) -> Merged:
        sides = (_with_one_schedule(side) for side in (base, mine, theirs))
        both, clashes = merge(*sides, whole=_MERGED_WHOLE)
        self.settle(both, [_SCHEDULE], both.pop(_SCHEDULE, None))
        return Merged(both, clashes)

    def settle(self, fields: Fields, path: Sequence[str], value: object) -> None:
        if path[0] != _SCHEDULE:
            super().settle(fields, path, value)
            return
        for kind in KINDS_OF_SCHEDULE:
            super().settle(fields, [kind], value.get(kind) if isinstance(value, dict) else None)


class _Inputs(_JobLayout):
    def texts_of(self, fields: Fields) -> Texts:
        kind = next((kind for kind in KINDS_OF_SCHEDULE if kind in fields), "")
        return super().texts_of(fields).plus({_SCHEDULE: kind})

    def fields_of(self, texts: Texts) -> Fields:
        kind = texts.text(_SCHEDULE)
        fields = super().fields_of(texts.without(set(KINDS_OF_SCHEDULE) - {kind}))
        if kind in KINDS_OF_SCHEDULE and kind not in fields:
            raise InvalidInputError.at(kind, refusals.REQUIRED)
        return fields


class _Yaml(_JobLayout):
    def texts_of(self, fields: Fields) -> Texts:
        order = {name: place for place, name in enumerate(JobDefinition.model_fields)}
        in_order = sorted(fields.items(), key=lambda item: order.get(item[0], len(order)))
        return Texts({"view": "yaml", "yaml": write_yaml(dict(in_order))})

    def fields_of(self, texts: Texts) -> Fields:
        return read_fields(texts.text("yaml"), at="yaml")


def _with_one_schedule(fields: Fields) -> Fields:
    others = {name: value for name, value in fields.items() if name not in KINDS_OF_SCHEDULE}
    return others | {_SCHEDULE: {name: fields[name] for name in fields.keys() - others} or None}


STEPS = _Steps("steps")
YAML = _Yaml()
INPUTS = _Inputs(
    *map(Line, ("name", "team", "at", "timezone", "pool", "workdir", "user", "memory_limit")),
    *(Line(name, str(getattr(_JOB, name))) for name in ("script_type", "target", "overlap")),
    Line("catch_up", _JOB.catch_up.value),
    *map(Text, ("description", "script")),
    *(Number(name, getattr(_JOB, name)) for name in ("sort_order", "tasks", "nice")),
    *(Flag(name, getattr(_JOB, name)) for name in ("enabled", "keep_output", "survive_restart")),
    Flag("takes_arguments", False),
    *map(Duration, ("keep_for", "jitter", "grace")),
    Line("on_blackout", _JOB.on_blackout),
    *map(
        Duration, ("every", "timeout", "run_timeout", "alerts.no_success_for", "alerts.longer_than")
    ),
    *map(Items, ("after", "after_failure", "expect_response.contains")),
    *map(Checks, ("blackouts", "secrets")),
    *map(Variables, ("env", "params")),
    _Cron("cron"),
    STEPS,
    Items("tags", separator=", "),
    Items("expect_response.status", separator=", ", convert=whole_number),
    Number("retry.attempts", _RETRY.attempts),
    Duration("retry.delay", write_duration(_RETRY.delay)),
    _Recipients("alerts.to"),
    Items("alerts.mail_to", separator=", "),
    Number("alerts.after_failures", _ALERTS.after_failures),
    Flag("alerts.on_output", _ALERTS.on_output),
)


def view_of(texts: Texts) -> Layout:
    return YAML if texts.text("view") == "yaml" else INPUTS
