import re
from pathlib import Path

import jsonschema_rs
import pytest
import yaml

from jobs.errors import InvalidInputError
from jobs.formats.files import read_job_text
from jobs.formats.job_file import ReadOptions
from jobs.formats.schema import job_file_schema

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLES = [
    example
    for page in ("job-files.md", "moving-from-cron.md")
    for example in re.findall(r"```yaml\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
]
VALID = [
    "jobs: [{name: a, script: x, tags: one, env: {N: 1}, timeout: 90, cron: ['@daily']}]",
    "{defaults: {script: x, retry: {attempts: 2}}, jobs: [{name: a}], pools: {db: 2}}",
    "{$schema: s.json, x-anchors: [1], jobs: [], pools: {db: {limit: 2}}}",
]
INVALID = [
    "jobs: [{name: a}]",
    "jobs: [{script: x}]",
    "jobs: [{name: a, script: x, overlap: never}]",
    "{defaults: {timout: 1h}, jobs: [{name: a, script: x}]}",
    "{jobs: [], pool: {}}",
]


@pytest.mark.parametrize("text", VALID + EXAMPLES)
def test_the_schema_and_the_reader_both_accept(text):
    jsonschema_rs.validate(job_file_schema(), yaml.safe_load(text))
    read_job_text(text, name="jobs.yaml", options=ReadOptions())


@pytest.mark.parametrize("text", INVALID)
def test_the_schema_and_the_reader_both_refuse(text):
    assert not jsonschema_rs.is_valid(job_file_schema(), yaml.safe_load(text))
    with pytest.raises(InvalidInputError):
        read_job_text(text, name="jobs.yaml", options=ReadOptions())
