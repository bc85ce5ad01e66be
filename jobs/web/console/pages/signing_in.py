"""Signing in and out, the first admin, passwords, and the choice of language."""

from fastapi import Response

from jobs.errors import ConflictError, ForbiddenError, InvalidInputError, UnauthorizedError
from jobs.home import new_key
from jobs.i18n import _, best_language
from jobs.web.console.cookies import LONG_LIFETIME
from jobs.web.console.forms.form import Texts
from jobs.web.console.forms.returning import UNSENT, PageAgain, SentForm
from jobs.web.console.guards import SEND_AGAIN, Anyone, SignedIn
from jobs.web.console.middleware import LANGUAGE_COOKIE
from jobs.web.console.request import ConsoleRequest, local_path
from jobs.web.console.router import ConsoleRouter

router = ConsoleRouter()


@router.page("/sign-in")
def sign_in_page(request: Anyone, next: str = "/") -> Response:
    if request.user and not request.sent:
        return request.redirect(local_path(next))
    unsent = _unsent(request.sent.texts).multi_items() if request.sent else []
    return request.render(
        "sign_in",
        users_exist=request.admin.users.exist(),
        next=next,
        carried=[(UNSENT + name, text) for name, text in unsent],
    )


@router.action("/sign-in")
def sign_in(request: Anyone) -> Response:
    if unsent := _unsent(request.typed):
        page = local_path(unsent.text("back"))
        return PageAgain(page, SentForm(_new_session(request), unsent, ConflictError(SEND_AGAIN)))
    return _sign_in_and_redirect(request, local_path(request.typed.text("next")))


@router.action("/sign-out")
def sign_out(request: SignedIn) -> Response:
    request.admin.sign_ins.sign_out(request.session_key)
    return request.set_session_cookie(request.redirect("/sign-in"), new_key())


@router.page("/setup")
def setup_page(request: Anyone, key: str = "") -> Response:
    request.admin.users.check_invitation(key)
    return request.render("setup", key=key)


@router.action("/setup")
def create_first_admin(request: Anyone) -> Response:
    credentials = request.typed.filled("name", "password")
    request.admin.users.create_first(request.typed.text("key"), credentials)
    return _sign_in_and_redirect(request, "/")


@router.page("/recover")
def recovery_page(request: Anyone) -> Response:
    return request.render("recover")


@router.action("/recover")
def recover(request: Anyone) -> Response:
    try:
        holder = request.admin.tokens.authenticate(request.typed.text("token").strip())
        request.admin.users.restore_admin(holder, request.typed.filled("name", "password"))
    except (UnauthorizedError, ForbiddenError) as error:
        raise InvalidInputError.at("token", error.message) from None
    return _sign_in_and_redirect(request, "/")


@router.page("/password")
def password_page(request: SignedIn) -> Response:
    return request.render("password")


@router.action("/password")
def change_password(request: SignedIn) -> Response:
    typed = request.typed.filled("current_password", "password")
    request.session_key = request.admin.sign_ins.change_password(request.actor, typed)
    response = request.done(_("Your password has been changed."))
    return request.set_session_cookie(response, request.session_key)


@router.action("/language")
def choose_language(request: Anyone) -> Response:
    language = best_language([request.typed.text("language")])
    response = request.redirect(request.current_url)
    return request.set_cookie(response, LANGUAGE_COOKIE, language, LONG_LIFETIME)


def _new_session(request: ConsoleRequest) -> str:
    typed = request.typed
    return request.admin.sign_ins.sign_in(typed.text("name"), typed.text("password"))


def _sign_in_and_redirect(request: ConsoleRequest, path: str) -> Response:
    return request.set_session_cookie(request.redirect(path), _new_session(request))


def _unsent(texts: Texts) -> Texts:
    carried = (item for item in texts.multi_items() if item[0].startswith(UNSENT))
    return Texts([(name.removeprefix(UNSENT), text) for name, text in carried])
