import sys

import pytest

from jobs.cli.terminal import print_output

OUTPUT = "\x1b[1;31mé\x1b[0m \x1b[2J \x1b[".encode()


@pytest.mark.parametrize("size", [1, 3, len(OUTPUT)])
def test_a_terminal_gets_the_same_however_the_output_is_divided(capsys, monkeypatch, size):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_output(OUTPUT[start : start + size] for start in range(0, len(OUTPUT), size))
    assert capsys.readouterr().out == "\x1b[1;31mé\x1b[0m \\x1b[2J \\x1b["
