"""The channels that alerts go to."""

from fastapi import Response

from jobs.errors import ConflictError
from jobs.i18n import _, current_language
from jobs.messages import verbatim
from jobs.web.console.forms.editing import NEW, edit_form, edited_fields
from jobs.web.console.forms.inputs import Flag, Line
from jobs.web.console.forms.layout import Layout
from jobs.web.console.guards import AsAdmin, SignedIn
from jobs.web.console.listing import named, page_by_name, under_full_names
from jobs.web.console.outcomes import deleted, saved
from jobs.web.console.router import ConsoleRouter

router = ConsoleRouter()

_INPUTS = Layout(Line("language"), Line("timezone"), Flag("default"))


@router.page("/channels")
def channels_page(request: SignedIn, edit: str = "") -> Response:
    channels = under_full_names(request.admin.channels.listed(request.actor))
    has_default = any(each.default for each in channels if not (each.team and request.actor.role))
    if edited := named(channels, edit):
        fields = edited.model_dump(include={"language", "timezone", "default"})
    else:
        fields = {"language": current_language(), "default": not has_default}
    return request.render(
        "channels",
        page=page_by_name(request, channels),
        edited=edited,
        f=edit_form(request, _INPUTS, fields, edited.version if edited else NEW),
        lacks_default=bool(channels and request.actor.role) and not has_default,
    )


@router.action("/channels")
def save_channel(request: AsAdmin) -> Response:
    data = edited_fields(request.typed, _INPUTS) | request.typed.filled("url")
    data["expected_version"] = request.typed.text("version")
    channel = request.admin.channels.put(
        request.actor, request.typed.text("name"), data, request.typed.text("team")
    )
    return saved(request, channel.full_name)


@router.action("/channels/test")
def test_channel(request: AsAdmin) -> Response:
    if error := request.admin.channels.test(request.actor, request.typed.text("name")).error:
        raise ConflictError(verbatim(error.detail, code=error.code))
    return request.done(_("The test message was sent."))


@router.action("/channels/delete")
def delete_channel(request: AsAdmin) -> Response:
    request.admin.channels.delete(request.actor, request.typed.text("name"))
    return deleted(request, request.typed.text("name"))
