"""Signing in and out, the first admin, passwords, and the choice of language."""

from datetime import timedelta

from fastapi import APIRouter, Response

from jobs.admin.sign_ins import TooManyGuessesError
from jobs.errors import ForbiddenError, UnauthorizedError
from jobs.home import new_key
from jobs.i18n import best_language
from jobs.web.console.guards import Anyone, SignedIn
from jobs.web.console.middleware import LANGUAGE_COOKIE
from jobs.web.console.request import MISTAKES, Visit, local_path

router = APIRouter()


@router.get("/sign-in")
def sign_in_page(visit: Anyone, next: str = "/") -> Response:
    if visit.user and not visit.error:
        return visit.go(local_path(next))
    return visit.page("sign_in", users_exist=visit.admin.users.exist())


@router.post("/sign-in")
def sign_in(visit: Anyone, next: str = "/") -> Response:
    try:
        return _enter(visit, local_path(next))
    except (UnauthorizedError, TooManyGuessesError) as error:
        return sign_in_page(visit.refused(error))


@router.post("/sign-out")
def sign_out(visit: SignedIn) -> Response:
    visit.admin.sign_ins.sign_out(visit.secret)
    return visit.keep_secret(visit.go("/sign-in"), new_key())


@router.get("/setup")
def setup_page(visit: Anyone, key: str = "") -> Response:
    visit.admin.users.check_invitation(key)
    return visit.page("setup")


@router.post("/setup")
def create_first_admin(visit: Anyone, key: str = "") -> Response:
    try:
        visit.admin.users.create_first(key, visit.filled("name", "password"))
    except MISTAKES as error:
        return setup_page(visit.refused(error), key)
    return _enter(visit, "/")


@router.get("/recover")
def recovery_page(visit: Anyone) -> Response:
    return visit.page("recover")


@router.post("/recover")
def recover(visit: Anyone) -> Response:
    try:
        holder = visit.admin.tokens.authenticate(visit.typed("token").strip())
        visit.admin.users.restore_admin(holder, visit.filled("name", "password"))
    except (*MISTAKES, UnauthorizedError, ForbiddenError) as error:
        return recovery_page(visit.refused(error))
    return _enter(visit, "/")


@router.get("/password")
def password_page(visit: SignedIn) -> Response:
    return visit.page("password")


@router.post("/password")
def change_password(visit: SignedIn) -> Response:
    typed = visit.filled("current_password", "password")
    try:
        secret = visit.admin.sign_ins.change_password(visit.actor, typed)
    except (*MISTAKES, TooManyGuessesError) as error:
        return password_page(visit.refused(error))
    return visit.keep_secret(visit.go("/password", saved=1), secret)


@router.post("/language")
def choose_language(visit: Anyone) -> Response:
    language = best_language([visit.typed("language")])
    return visit.set_cookie(visit.go_back(), LANGUAGE_COOKIE, language, timedelta(days=365))


def _enter(visit: Visit, path: str) -> Response:
    secret = visit.admin.sign_ins.sign_in(visit.typed("name"), visit.typed("password"))
    return visit.keep_secret(visit.go(path), secret)
