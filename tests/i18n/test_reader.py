import pytest

from jobs import i18n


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
