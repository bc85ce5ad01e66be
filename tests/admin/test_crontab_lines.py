from dataclasses import replace

import pytest

from jobs.formats.files import read_job_text
from jobs.formats.job_file import ReadOptions, apply_request
from jobs.model.queries import JobQuery
from tests.support.marks import on_sqlite
from tests.support.world import ADMIN

pytestmark = on_sqlite

POLL_A, POLL_B = "1 * * * * /opt/poll -a\n", "2 * * * * /opt/poll -b\n"
# Release 0.1.0 gave these names to these lines of ada's.
RELEASED = {
    "ada-date": "57 0 * * 0 if [ $(date +\\%d) -le 7 ]; then /opt/scrub --all; fi\n",
    "ada-CONF": '0 * * * * [ -r "$CONF" ] && . "$CONF"; /opt/audit -q\n',
    "ada-cat-27c417": '27 3 * * * d=$(cat /etc/a); find "$d" -delete\n',
    "ada-cat-9e0ea0": '32 3 * * * d=$(cat /etc/b); find "$d" -delete\n',
}


def read(text, name="stdin", **options):
    return read_job_text(text, name=name, options=ReadOptions(**{"timezone": "UTC"} | options))


def load(world, text, name="stdin", *, served=False, **options):
    """Apply a text as the command line or a service does, and return what changed."""
    request = apply_request([read(text, name, **options)])
    result = world.admin.apply(ADMIN, request, served=[name] if served else ())
    return sorted((change.action, change.name) for change in result.changes)


def paste(world, text, **options):
    """Apply a text without a source, as the console does."""
    world.admin.apply(ADMIN, read(text, **options).to_request())


def stored(world, field="script"):
    return {job.name: getattr(job, field) for job in world.admin.jobs.page(ADMIN, JobQuery()).items}


@pytest.fixture
def released(world):
    text = "".join(RELEASED.values())
    jobs = read(text, user="ada").to_data()["jobs"]
    assert not RELEASED.keys() & {job["name"] for job in jobs}
    named = [job | {"name": name} for name, job in zip(RELEASED, jobs, strict=True)]
    world.admin.apply(ADMIN, {"jobs": named, "source": "stdin"})
    return text


@pytest.mark.parametrize("served", [False, True])
def test_jobs_keep_the_names_that_the_first_release_gave_them(world, released, served):
    changes = load(world, released + "@daily date -u", user="ada", served=served)
    assert changes == [("create", "ada-date-2")]
    assert load(world, released + "@daily date -u", user="ada", served=served) == []


@pytest.mark.parametrize(
    ("before", "after", "name"),
    [
        ("57 0", "58 0", "ada-date"),
        ("-q", "-v", "ada-CONF"),
        ("27 3", "28 3", "ada-cat-27c417"),
        ("/etc/b", "/etc/c", "ada-cat-9e0ea0"),
        ("32 3 * * * d=$(cat /etc/b", "9 9 * * * d=$(cat /etc/c", "ada-cat-9e0ea0"),
        ("32 3", "A=1\n32 3", "ada-cat-9e0ea0"),
    ],
)
def test_an_edited_line_keeps_its_job(world, released, before, after, name):
    assert load(world, released.replace(before, after), user="ada") == [("update", name)]


def test_a_line_keeps_its_job_when_its_neighbours_come_and_go(world):
    load(world, POLL_A)
    [(action, second)] = load(world, POLL_B + POLL_A)
    assert (action, stored(world)) == ("create", {"poll": "/opt/poll -a", second: "/opt/poll -b"})
    assert load(world, POLL_B, served=True) == [("remove", "poll")]


@pytest.mark.parametrize(
    ("edited", "actions"),
    [
        ("1 * * * * bob /opt/poll -a\n2 * * * * ada /opt/poll -b", "u"),
        ("3 * * * * ada /opt/poll -a\n4 * * * * ada /opt/poll -b", "uu"),
        ("1 * * * * ada /opt/poll -c\n2 * * * * ada /opt/poll -d", "uu"),
        ("3 * * * * ada /opt/poll -c\n4 * * * * ada /opt/poll -d", "cc"),
    ],
)
def test_lines_that_are_edited_together_keep_their_jobs_if_a_part_stays(world, edited, actions):
    load(world, "1 * * * * ada /opt/poll -a\n2 * * * * ada /opt/poll -b", "/etc/cron.d/app")
    changes = load(world, edited, "/etc/cron.d/app")
    assert [action[0] for action, _ in changes] == sorted(actions)


def test_lines_that_differ_only_in_their_variables_are_told_apart(world):
    load(world, f"DB=a\n{POLL_A}DB=b\n{POLL_A}")
    assert [action for action, _ in load(world, f"DB=b\n{POLL_A}", served=True)] == ["remove"]


def test_a_line_takes_the_job_of_its_own_crontab_before_an_equal_one(world):
    load(world, POLL_A, "/srv/a")
    load(world, "DB=b\n" + POLL_A, "/srv/b")
    assert load(world, POLL_A, "/srv/b") == [("update", "b-poll")]


def test_a_new_file_in_a_folder_leaves_an_equal_line_its_job(world):
    for names in (["/srv/b"], ["/srv/a", "/srv/b"]):
        files = [replace(read(POLL_A, name), source="/srv") for name in names]
        world.admin.apply(ADMIN, apply_request(files))
    assert list(stored(world)) == ["a-poll", "b-poll"]


def test_a_line_replaces_the_job_that_has_its_name(world):
    world.add("poll")
    assert load(world, POLL_A) == [("update", "poll")]


def test_identical_lines_stay_separate_jobs(world):
    load(world, POLL_A)
    assert [action for action, _ in load(world, POLL_A * 2)] == ["create"]
    assert load(world, POLL_A * 2) == []


def test_a_renamed_file_keeps_its_jobs_through_later_edits(world):
    load(world, POLL_A, "/srv/old")
    load(world, POLL_A + "@daily /x", "/srv/new")
    load(world, POLL_B, "/srv/new", host="elsewhere")
    assert stored(world) == {"new-x": "/x", "old-poll": "/opt/poll -b"}


@pytest.mark.parametrize("owners", [(None, "ada"), ("ada", None), ("ada", "bob")])
def test_the_same_text_under_another_owner_moves_its_jobs(world, owners):
    for owner in owners:
        paste(world, POLL_A + POLL_B, user=owner)
    assert list(stored(world, "user").values()) == [owners[1]] * 2


def test_users_who_share_a_line_each_keep_their_job(world):
    paste(world, POLL_A + "@daily /opt/tidy", user="ada")
    paste(world, POLL_A, user="bob")
    paste(world, POLL_A + "@daily /opt/mail")
    load(world, POLL_B, user="eve")
    load(world, POLL_B, user="joe")
    polls = [user for name, user in stored(world, "user").items() if "poll" in name]
    assert polls == ["ada", "bob", "eve", "joe", None]


def test_a_line_with_other_variables_or_on_another_host_is_another_job(world):
    load(world, POLL_A, "/srv/a")
    assert load(world, "DB=b\n" + POLL_A, "/srv/b") == [("create", "b-poll")]
    assert load(world, POLL_A, "/srv/c", host="elsewhere") == [("create", "c-poll")]


def test_a_job_that_was_written_by_hand_is_left_alone(world):
    world.add("poll-202701", script="/opt/poll -a", cron="@daily")
    assert load(world, POLL_A) == [("create", "poll")]


def test_a_job_that_a_job_file_names_is_not_taken_for_a_line(world):
    load(world, POLL_A, "/srv/a")
    job_file = read("jobs: [{name: a-poll, script: x}]")
    files = [replace(each, source="/srv") for each in (read(POLL_A, "/srv/b"), job_file)]
    world.admin.apply(ADMIN, apply_request(files))
    assert stored(world) == {"a-poll": "x", "b-poll": "/opt/poll -a"}


def test_lines_that_could_each_be_either_job_get_a_warning_unless_those_are_pruned(world):
    load(world, POLL_A + POLL_B)
    request = apply_request([read("3 * * * * /opt/poll -av\n4 * * * * /opt/poll -bv\n")])
    for prune, expected in ((True, []), (False, ["line_may_be_an_edit"] * 2)):
        changes = world.admin.apply(ADMIN, request | {"prune": prune, "dry_run": True}).changes
        assert [warning.code for each in changes for warning in each.warnings] == expected
