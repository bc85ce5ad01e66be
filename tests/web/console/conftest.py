import pytest

from jobs.admin.users import UserAdmin
from jobs.web.site import create_site
from tests.support.visitor import PASSWORD, Visitor
from tests.support.world import ADMIN


@pytest.fixture
def site(world):
    """With one user of each role, named after it."""
    users = UserAdmin(world.store, world.admin.vault)
    for role in ("admin", "operator", "viewer"):
        users.create(ADMIN, {"name": role, "role": role, "password": PASSWORD})
    return create_site(world.admin, dict)


@pytest.fixture
def admin(site):
    return Visitor(site).sign_in("admin")
