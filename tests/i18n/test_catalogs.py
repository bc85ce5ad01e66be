"""The catalogs agree with the source, and each language is whole."""

import re
from collections import Counter
from string import Formatter

import pytest

from jobs import i18n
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
