import pytest

from jobs.errors import ConflictError, InvalidInputError
from tests.support.world import ADMIN


def entry(name, **fields):
    return {"name": name, "script": "true", **fields}


def test_followers_stay_with_a_job_that_is_renamed(world):
    admin = world.admin
    world.add("old")
    world.add("other")
    world.add("next", after=["other", "old"])
    world.add("rescue", after_failure="old", enabled=False)
    admin.jobs.update(ADMIN, "old", {"name": "new"})
    assert (world.job("next").after, world.job("next").version) == (["other", "new"], 2)
    assert (world.job("rescue").after_failure, world.job("rescue").enabled) == (["new"], False)
    world.start("new")
    world.finish(*world.claim())
    assert len(world.runs("next")) == 1

    admin.history.roll_back(ADMIN, "new", {"version": 1})
    assert world.job("next").after == ["other", "old"]

    jobs = [entry("third", renamed_from="old"), entry("rescue", after_failure="other")]
    result = admin.apply(ADMIN, {"jobs": jobs})
    assert ([each.name for each in result.changes], result.unchanged) == (
        ["third", "rescue", "next"],
        0,
    )
    assert world.job("next").after == ["other", "third"]
    assert world.job("rescue").after_failure == ["other"]


def test_followers_stay_with_jobs_that_swap_names_unless_the_apply_has_them(world):
    a, b = world.add("a"), world.add("b")
    world.add("outside", after="a", after_failure="b")
    world.add("inside", after="a")
    jobs = [entry("b", id=a.id), entry("a", id=b.id), entry("inside", after="a")]
    world.admin.apply(ADMIN, {"jobs": jobs})
    assert (world.job("outside").after, world.job("outside").after_failure) == (["b"], ["a"])
    assert (world.job("inside").after, world.job("inside").version) == (["a"], 1)


def test_a_rename_is_refused_if_it_would_harm_a_follower(world):
    admin = world.admin
    admin.apply(ADMIN, {"jobs": [entry("a"), entry("b")], "source": "file"})
    follower = world.add("next", after=["a", "b"])
    with pytest.raises(InvalidInputError, match="in a circle"):
        admin.jobs.update(ADMIN, "a", {"name": "c", "after": "next"})
    with pytest.raises(ConflictError, match="still names “b”"):
        admin.apply(
            ADMIN, {"jobs": [entry("c", renamed_from="a")], "source": "file", "prune": True}
        )
    world.sql("UPDATE job_versions SET definition = '{oops' WHERE job_id = :id", id=follower.id)
    with pytest.raises(ConflictError, match="still names “a”"):
        admin.jobs.update(ADMIN, "a", {"name": "c"})


def test_a_job_that_is_kept_for_its_calls_follows_a_rename_in_the_same_apply(world):
    def apply(*jobs):
        entries = [{"script": "true", **job} for job in jobs]
        world.admin.apply(ADMIN, {"jobs": entries, "source": "git", "prune": True})

    apply({"name": "leader"}, {"name": "called", "after": ["leader"]})
    world.admin.calls.schedule(ADMIN, "called", {"delay": "1h"})
    apply({"name": "renamed", "renamed_from": "leader"})
    called = world.job("called")
    assert (called.enabled, called.after, called.version) == (False, ["renamed"], 2)
