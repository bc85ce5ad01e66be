import gc
import shutil
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from jobs.store.db.database import Database
from jobs.store.db.migrate import migrate
from tests.support.environment import prepare_environment
from tests.support.node import SteppedNode
from tests.support.postgres import PostgresServer, postgres_programs
from tests.support.served import Served
from tests.support.surviving import SurvivingScript
from tests.support.world import World

prepare_environment()
# Property tests are seeded, and never fail because the machine is slow.
settings.register_profile(
    "steady", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("steady")
gc.set_threshold(50_000)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that would be skipped.")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Run the files with real services first, so that no long one is left to run alone."""
    starts_service = {"serve", "service", "start_nodes"}
    long_files = {item.path for item in items if starts_service & set(item.fixturenames)}
    items.sort(key=lambda item: item.path not in long_files)


def pytest_collection_finish():
    # The garbage collector would otherwise walk all modules and tests again and again.
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def postgres():
    if not postgres_programs():
        pytest.skip("PostgreSQL is not installed, so its half of the tests did not run")
    # Making and dropping a database walks all buffers. This server never has to recover.
    settings = ["shared_buffers=16MB", "full_page_writes=off", "autovacuum=off"]
    with PostgresServer(settings=settings) as server:
        yield server


def migrated(url):
    with closing(Database(url)) as database:
        migrate(database)
    return database


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    return migrated(f"sqlite:///{tmp_path_factory.mktemp('template')}/template.db").file


@pytest.fixture(scope="session")
def postgres_template(postgres):
    return migrated(postgres.new_database()).url.database


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """A new database of each kind. The marks in support/marks.py narrow a test to one.

    A test with `world` or `serve` gets a copy of a migrated one, unless it has the mark
    `empty_database`. Any other test gets an empty one.
    """
    stays_empty = request.node.get_closest_marker("empty_database")
    needs_tables = {"world", "serve"} & set(request.fixturenames) and not stays_empty
    if request.param == "sqlite":
        if needs_tables:
            shutil.copy(request.getfixturevalue("sqlite_template"), tmp_path / "test.db")
        yield f"sqlite:///{tmp_path}/test.db"
    else:
        server = request.getfixturevalue("postgres")
        template = request.getfixturevalue("postgres_template") if needs_tables else "template1"
        url = server.new_database(template)
        yield url
        server.drop_database(url)


@pytest.fixture
def world(database_url, tmp_path):
    world = World(database_url, tmp_path, is_migrated=True)
    with closing(world.store):
        yield world


@pytest.fixture
def serve(database_url, tmp_path):
    """Starts real services on the test's database, and kills those that are left."""
    started = []

    def start(*arguments, forked=True, **options):
        started.append(Served(tmp_path, database_url, *arguments, forked=forked, **options))
        return started[-1].wait_until_ready()

    yield start
    for served in started:
        served.kill()
        print(served.log_path.read_text()[-6000:])
    assert not [event for served in started for event in served.events("duty.failed")]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def service(request, tmp_path_factory):
    """One real service for a module's tests, which must give their jobs different names."""
    folder = tmp_path_factory.mktemp("service")
    on_sqlite = request.param == "sqlite"
    url = "" if on_sqlite else request.getfixturevalue("postgres").new_database()
    served = Served(folder, url, forked=True, **getattr(request.module, "SERVICE_OPTIONS", {}))
    try:
        yield served.wait_until_ready()
    finally:
        served.kill()
    assert not served.events("duty.failed")


@pytest.fixture
def stepped_node(world):
    """Makes nodes that run real scripts, but only when the test takes their steps."""
    made = []

    def make(name="stepped", **settings):
        made.append(SteppedNode(world, name, **settings))
        return made[-1]

    yield make
    for node in made:
        node.executor.close()


@pytest.fixture(scope="module")
def start_nodes(postgres, tmp_path_factory):
    """Starts real nodes side by side, each with its settings, and kills them with the module."""
    started = []

    def start(url, **settings_by_name):
        folder = tmp_path_factory.mktemp("nodes")
        shared = {"address": "127.0.0.1", "secret_key": "the same on every node", "forked": True}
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


@pytest.fixture
def surviving(tmp_path):
    """Starts scripts that outlive their service, and lets those that are left finish."""
    started = []

    def start(service, *arguments, **fields):
        started.append(SurvivingScript(service, *arguments, **fields))
        return started[-1]

    yield start
    for name in ("away", "finish"):
        (tmp_path / name).touch()
    for each in started:
        each.wait_until_gone()
