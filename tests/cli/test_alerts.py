import pytest

from jobs.cli import alerts

URL = "json://127.0.0.1:9/"


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_setting_a_channel_keeps_what_was_saved_during_its_prompt(jobclock, service, monkeypatch):
    def type_slowly(prompt):
        service.call("PUT", "/channels/ops", {"url": URL, "default": True})
        return URL

    monkeypatch.setattr(alerts, "read_hidden", type_slowly)
    assert "is taken" in jobclock("channels", "set", "ops", code=1).err
    jobclock("channels", "set", "ops", "--keep-url", "--no-default")
    assert "has been changed" in jobclock("channels", "set", "ops", code=1).err
    assert jobclock.json("channels")[0]["default"]
