from datetime import UTC, datetime, timedelta

from jobs import i18n
from jobs.messages import Message, message, plural


def test_values_are_written_as_the_reader_writes_them():
    params = {
        "at": datetime(2027, 3, 1, 14, tzinfo=UTC),
        "wait": timedelta(seconds=90),
        "run": 1234,
    }
    stored = plural("sample", "{count}", "{count}|{run}|{wait}|{at}", count=1234, **params)
    with i18n.reading_in("de"):
        assert str(stored) == "1.234|1234|1 Minute, 30 Sekunden|01.03.2027, 14:00:00 UTC"
    assert Message.from_data(stored.to_data()) == stored


def test_a_users_braces_stay_text_and_an_unknown_code_still_reads():
    assert str(message("sample", "{name}", name="{name.__class__}")) == "{name.__class__}"
    assert str(Message("from_the_future", {"run": 7})) == "from_the_future run=7"
