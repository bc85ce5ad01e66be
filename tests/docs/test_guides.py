"""The guides' commands work as they are written."""

from contextlib import closing

import pytest

from tests.support.guide import Terminal
from tests.support.marks import as_root


@pytest.mark.parametrize("guide", ["nightly-load.md", "delayed-mail.md", "server-to-repository.md"])
def test_a_guide_can_be_followed(tmp_path, guide):
    with closing(Terminal(tmp_path)) as terminal:
        terminal.follow(guide)


@as_root
def test_the_guide_for_teams_can_be_followed(tmp_path):
    with closing(Terminal(tmp_path)) as terminal:
        terminal.follow("two-teams.md", {"team-shop": "daemon", "team-data": "nobody"})
