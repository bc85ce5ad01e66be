"""The guides' commands work as they are written."""

from contextlib import closing

import pytest

from tests.support.guide import Terminal


@pytest.mark.parametrize("guide", ["nightly-load.md", "delayed-mail.md", "server-to-repository.md"])
def test_a_guide_can_be_followed(tmp_path, guide):
    with closing(Terminal(tmp_path)) as terminal:
        terminal.follow(guide)
