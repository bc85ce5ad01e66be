"""The manual's commands run, its job files are valid, and its tables are whole."""

import re
import shlex
from pathlib import Path

import pytest

from jobs.formats.files import read_job_files, read_job_text
from jobs.formats.job_file import ReadOptions
from jobs.model.definition import JobDefinition
from jobs.settings import Settings
from tests.support.marks import on_sqlite

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@on_sqlite
def test_the_readmes_commands_run(serve, tmp_path):
    (tmp_path / "jobs.yaml").write_text(blocks(README, "yaml")[0])
    service = serve("jobs.yaml")
    printed = ""
    for line in "".join(blocks(README, "sh")).splitlines():
        result = service.cli(*shlex.split(line)[1:])
        assert result.returncode == 0, (line, result.stderr)
        printed += result.stdout
    assert "Filesystem" in printed
    assert "The reason: Replacing the disk" in printed


def test_every_job_file_in_the_manual_is_valid():
    texts = [
        text
        for page in PAGES
        for text in blocks(page, "yaml")
        if re.search("^jobs:", text, re.MULTILINE)
    ]
    files = [read_job_text(text, name="jobs.yaml", options=ReadOptions()) for text in texts]
    files += [
        read_job_files([str(path)], ReadOptions())[0] for path in ROOT.glob("examples/*.yaml")
    ]
    assert sum(len(file.job_set.jobs) for file in files) >= 10


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("jobs.md", list(JobDefinition.model_fields)),
        ("settings.md", [name.upper() for name in Settings.model_fields]),
    ],
)
def test_every_field_and_setting_is_documented(page, names):
    text = (ROOT / "docs" / page).read_text()
    assert [name for name in names if f"`{name}`" not in text] == []
