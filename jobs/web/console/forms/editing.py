"""A form that edits something which somebody else may change or delete meanwhile.

The form carries the version that it was filled from, and a save with a stale one is refused. The
form then comes back with both sets of changes, and asks about each place where they clash.
"""

import json
from collections.abc import Callable

from jobs.errors import InvalidInputError
from jobs.messages import message
from jobs.model.job_set import FieldChange
from jobs.rules.merging import Clash
from jobs.web.console.forms.form import RETYPE, Form, Texts
from jobs.web.console.forms.layout import Fields, Layout, read_hidden
from jobs.web.console.request import ConsoleRequest

EDITING = "editing"
NEW = ""
"""The version of something that does not exist."""

_CHOOSE = message("choose_a_side", "Choose which to keep.")


def edit_form(
    request: ConsoleRequest,
    layout: Layout,
    stored: Fields,
    version: str,
    *,
    fields_in: Callable[[str], Fields] | None = None,
) -> Form:
    """`fields_in` gives an earlier version's fields. Without it, the form has to carry them."""

    def texts_of(fields: Fields) -> Texts:
        base = "" if fields_in else json.dumps(stored, ensure_ascii=False)
        return layout.texts_of(fields).plus({"version": version, "base": base})

    form = request.form(EDITING, texts_of(stored))
    form.clashes = _clashes(form.texts)
    seen = form.texts.text("version")
    if not form.came_back or seen in (version, NEW):
        return form
    if version == NEW:
        form.texts = form.texts.plus({"version": NEW})
        gone = message("deleted_meanwhile", "This was deleted meanwhile. Saving creates it again.")
        form.error = InvalidInputError.at("", gone)
        return form
    try:
        mine = edited_fields(form.texts, layout)
    except InvalidInputError:  # It is merged once it can be read.
        return form
    base = fields_in(seen) if fields_in else read_hidden(form.texts, "base", Fields) or {}
    both, form.clashes = layout.merge(base, mine, stored)
    carried = {
        "clashes": json.dumps(form.clashes, default=str),
        **form.texts.filled("form_id", RETYPE),
    }
    form.texts = texts_of(both).plus(carried)
    form.their_changes = [
        FieldChange(field=name, before=base.get(name), after=stored.get(name))
        for name in {**base, **stored}
        if base.get(name) != stored.get(name)
    ]
    if form.error and form.error.code == "stale_version":
        form.error = None
    return form


def edited_fields(texts: Texts, layout: Layout) -> Fields:
    fields = layout.fields_of(texts)
    for number, clash in enumerate(_clashes(texts)):
        choice = texts.text(f"choice.{number}")
        if not choice:
            raise InvalidInputError.at(f"choice.{number}", _CHOOSE)
        if choice == "theirs":
            layout.settle(fields, clash.path, clash.theirs)
    return fields


def _clashes(texts: Texts) -> list[Clash]:
    return [each for each in read_hidden(texts, "clashes", list[Clash]) or [] if each.path]
