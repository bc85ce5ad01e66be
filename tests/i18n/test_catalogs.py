"""The catalogs agree with the source, and each language is whole."""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from string import Formatter

import pytest

from jobs import i18n
from jobs.messages import Message, message, plural
from tools.catalogs import source_messages


@pytest.fixture(scope="module")
def source():
    return source_messages()


def keys(catalog):
    return {(entry.context, entry.id) for entry in catalog if entry.id}


def forms(texts):
    return [texts] if isinstance(texts, str) else list(texts)


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None} | set(
        re.findall(r"%\(\w+\)\w", text)
    )


def test_a_code_has_one_text(source):
    """The context of a label is no code, and has spaces to show it."""
    codes = Counter(each.context for each in source if each.context and " " not in each.context)
    assert [code for code, uses in codes.items() if uses > 1] == []


@pytest.mark.parametrize("language", i18n.languages())
def test_no_message_is_missing_stale_or_mismatched(source, language):
    catalog = i18n.read_catalog(language)
    assert keys(catalog) == keys(source), "run `make messages`"
    for entry in list(catalog)[1:]:
        expected = placeholders(forms(entry.id)[-1])
        assert not entry.fuzzy, entry.id
        assert all(forms(entry.string)), entry.id
        if entry.pluralizable and language != i18n.ENGLISH:
            assert len(entry.string) == catalog.num_plurals, entry.id
        assert placeholders(forms(entry.string)[-1]) == expected, entry.id
        assert all(placeholders(text) <= expected for text in forms(entry.string)), entry.id


@pytest.mark.parametrize(
    ("header", "language"),
    [
        ("de-AT", "de"),
        ("tlh, ja;q=0.9, de;q=0.8", "ja"),
        ("en;q=0.5, de", "de"),
        ("de;q=0", "en"),
        ("de;q=x, ../../etc, *", "en"),
        ("", "en"),
    ],
)
def test_accept_language(header, language):
    assert i18n.accepted_language(header) == language


def test_the_locale_picks_the_language_outside_a_request(monkeypatch):
    monkeypatch.delenv("LANGUAGE")
    monkeypatch.setenv("LC_ALL", "ja_JP.UTF-8")
    assert i18n.current_language() == "ja"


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
