import pytest
from fastapi.testclient import TestClient

from jobs.web.site import create_site


@pytest.fixture
def api(world):
    """The API over `world`, as its admin. Nothing runs unless the test takes the step."""
    with TestClient(
        create_site(world.admin, dict),
        base_url="http://testserver/api/v1",
        headers={"Authorization": "Bearer test-admin-token"},
    ) as client:
        yield client
