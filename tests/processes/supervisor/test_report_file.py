import os
from contextlib import closing
from pathlib import Path

import pytest

from jobs.processes.protocol import ReportFault
from jobs.processes.supervisor.report_file import ReportFile
from jobs.processes.supervisor.report_paths import ReportPaths


@pytest.fixture
def file():
    with closing(ReportPaths()) as paths, closing(ReportFile(paths, None)) as made:
        yield made
    assert not Path(made.path).parent.exists()


def append(file, data):
    with Path(file.path).open("ab") as opened:
        opened.write(data)


def test_half_a_line_waits_for_its_end_or_the_attempts(file):
    assert file.read() is None
    append(file, b"a=1\nb=")
    assert file.read() == ([b"a=1"], None)
    append(file, b"2\nc=3")
    assert file.read(last=True) == ([b"b=2", b"c=3"], None)
    assert file.read() is None


@pytest.mark.parametrize("line", [b"a=1", b"a=22", b"a=333"])
def test_an_overwritten_file_is_read_from_its_start(file, line):
    append(file, b"a=00\n")
    file.read()
    Path(file.path).write_bytes(line + b"\n")
    assert file.read() == ([line], ReportFault.OVERWRITTEN)


def test_of_a_flood_only_the_last_whole_lines_are_read(file):
    append(file, b"name=12345\n" * 100_000 + b"last=1\n")
    lines, fault = file.read()
    assert (set(lines), fault) == ({b"name=12345", b"last=1"}, ReportFault.TOO_FAST)
    assert len(lines) < 3000


def test_a_file_past_its_limit_is_emptied(file):
    with Path(file.path).open("ab") as opened:
        opened.truncate(65 * 2**20)
    assert file.read().fault is ReportFault.TOO_FAST
    assert Path(file.path).stat().st_size == 0


def test_a_link_in_its_place_is_not_followed(file, tmp_path):
    append(file, b"")
    file.read()
    (tmp_path / "private").write_text("key=1\n")
    Path(file.path).unlink()
    Path(file.path).symlink_to(tmp_path / "private")
    assert file.read(last=True) is None


def test_a_folder_that_was_removed_is_not_used_again_even_if_someone_has_made_it_anew():
    with closing(ReportPaths()) as paths:
        folder = Path(paths.new()).parent
        folder.rmdir()
        folder.mkdir()
        assert Path(paths.new()).parent != folder
    folder.rmdir()


def test_a_link_or_a_pipe_in_the_files_place_is_not_read(file, tmp_path):
    (tmp_path / "other").write_text("a=1\n")
    Path(file.path).symlink_to(tmp_path / "other")
    assert file.read(last=True) is None
    Path(file.path).unlink()
    os.mkfifo(file.path)
    assert file.read(last=True) is None
