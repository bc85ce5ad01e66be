"""Where the console joins the site. It has no pages yet."""

from fastapi import FastAPI

from jobs.admin.admin import Admin


def install_console(site: FastAPI, admin: Admin) -> None:
    pass


def first_admin_link(admin: Admin, url: str) -> str | None:
    return None
