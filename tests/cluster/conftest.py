import pytest

from tests.support.served import Served


@pytest.fixture(scope="module")
def start_nodes(postgres, tmp_path_factory):
    """Starts real nodes side by side, each with its settings, and kills them with the module."""
    started = []

    def start(url, **settings_by_name):
        folder = tmp_path_factory.mktemp("nodes")
        shared = {"address": "127.0.0.1", "secret_key": "the same on every node"}
        nodes = [
            Served(folder, url, node=name, home=folder / name, **shared, **settings)
            for name, settings in settings_by_name.items()
        ]
        started.extend(nodes)
        return [node.wait_until_ready() for node in nodes]

    yield start
    for node in started:
        node.kill()
    assert not [event for node in started for event in node.events("duty.failed")]
