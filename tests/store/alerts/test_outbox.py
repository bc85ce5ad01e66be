from jobs.messages import verbatim
from jobs.model.alerts import AlertQuery
from jobs.model.attention import AttentionQuery
from jobs.model.run import Status
from jobs.store.alerts import channels, outbox
from tests.support.channels import end_run
from tests.support.world import ADMIN


def test_alerts_are_found_by_part_of_a_name_and_by_time(world):
    def jobs(**filters):
        return [each.job for each in world.admin.alerts.page(ADMIN, AlertQuery(**filters)).items]

    world.add_channel()
    for name in ("Überblick", "backup"):
        world.advance(hours=1)
        world.add(name)
        end_run(world, Status.FAILED, name)
    assert jobs(q="üBER") == jobs(until=world.now) == ["Überblick"]
    assert (jobs(since=world.now), jobs(q="%")) == (["backup"], [])


def test_saving_a_channel_keeps_its_error_and_a_new_url_is_untried(world):
    world.add_channel()
    world.add()
    end_run(world, Status.FAILED)
    world.advance(hours=25)
    end_run(world, Status.SUCCEEDED)
    given_up, sent = world.alerts()
    with world.store.write() as tx:
        outbox.mark_failed(tx, [given_up.id], verbatim("It broke."), tx.now)
        outbox.mark_sent(tx, [sent.id])
        channels.note_try(tx, "ops", None)
        channels.note_try(tx, "ops", verbatim("It broke."))
    same = world.admin.channels.put(ADMIN, "ops", {"language": "de"})
    assert (same.error.detail, same.last_sent_at) == ("It broke.", world.now)
    new = world.admin.channels.put(ADMIN, "ops", {"url": "json://127.0.0.1:9/new"})
    assert (new.error, new.last_sent_at) == (None, None)
    world.heartbeat.step()
    assert world.admin.overview.attention(ADMIN, AttentionQuery()).concerns == []
