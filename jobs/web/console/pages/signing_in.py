"""Signing in and out, the first admin, passwords, and the choice of language."""

from datetime import timedelta

from fastapi import APIRouter, Response

from jobs.admin.sign_ins import TooManyGuessesError
from jobs.errors import ForbiddenError, UnauthorizedError
from jobs.home import new_key
from jobs.i18n import best_language
from jobs.web.console.guards import Anyone, SignedIn
from jobs.web.console.middleware import LANGUAGE_COOKIE
from jobs.web.console.request import FORM_ERRORS, ConsoleRequest, local_path

router = APIRouter()


@router.get("/sign-in")
def sign_in_page(request: Anyone, next: str = "/") -> Response:
    if request.user and not request.error:
        return request.redirect(local_path(next))
    return request.render("sign_in", users_exist=request.admin.users.exist())


@router.post("/sign-in")
def sign_in(request: Anyone, next: str = "/") -> Response:
    try:
        return _sign_in_and_redirect(request, local_path(next))
    except (UnauthorizedError, TooManyGuessesError) as error:
        return sign_in_page(request.with_error(error))


@router.post("/sign-out")
def sign_out(request: SignedIn) -> Response:
    request.admin.sign_ins.sign_out(request.session_key)
    return request.set_session_cookie(request.redirect("/sign-in"), new_key())


@router.get("/setup")
def setup_page(request: Anyone, key: str = "") -> Response:
    request.admin.users.check_invitation(key)
    return request.render("setup")


@router.post("/setup")
def create_first_admin(request: Anyone, key: str = "") -> Response:
    try:
        request.admin.users.create_first(key, request.form_values("name", "password"))
    except FORM_ERRORS as error:
        return setup_page(request.with_error(error), key)
    return _sign_in_and_redirect(request, "/")


@router.get("/recover")
def recovery_page(request: Anyone) -> Response:
    return request.render("recover")


@router.post("/recover")
def recover(request: Anyone) -> Response:
    try:
        holder = request.admin.tokens.authenticate(request.form_text("token").strip())
        request.admin.users.restore_admin(holder, request.form_values("name", "password"))
    except (*FORM_ERRORS, UnauthorizedError, ForbiddenError) as error:
        return recovery_page(request.with_error(error))
    return _sign_in_and_redirect(request, "/")


@router.get("/password")
def password_page(request: SignedIn) -> Response:
    return request.render("password")


@router.post("/password")
def change_password(request: SignedIn) -> Response:
    typed = request.form_values("current_password", "password")
    try:
        session_key = request.admin.sign_ins.change_password(request.actor, typed)
    except (*FORM_ERRORS, TooManyGuessesError) as error:
        return password_page(request.with_error(error))
    return request.set_session_cookie(request.redirect("/password", saved=1), session_key)


@router.post("/language")
def choose_language(request: Anyone) -> Response:
    language = best_language([request.form_text("language")])
    return request.set_cookie(
        request.redirect_back(), LANGUAGE_COOKIE, language, timedelta(days=365)
    )


def _sign_in_and_redirect(request: ConsoleRequest, path: str) -> Response:
    session_key = request.admin.sign_ins.sign_in(
        request.form_text("name"), request.form_text("password")
    )
    return request.set_session_cookie(request.redirect(path), session_key)
