import json

import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jobs.formats.files import read_job_text
from jobs.formats.job_file import ReadOptions
from jobs.formats.yaml.writer import write_yaml

TRAPS = [
    *("", " ", "\n", "\r", "\t", "\x85", "\u2028", "\ufeff", "#", ": ", "- ", "---", "...", "<<"),
    *("~", "null", "no", "tRue", "08", "1e3", "0o7", "12:30", "*", "&a", "!", "'", '"', "\\", "="),
    *("\ue000", "01f680", "\xa0", "🚀", "\U0010ffff"),
]
texts = st.lists(
    st.sampled_from(TRAPS) | st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=5),
    max_size=5,
).map("".join)
json_values = st.recursive(
    texts | st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(texts, values, max_size=3),
    max_leaves=8,
)


def test_writes_for_people():
    job = {"name": "備份 🚀", "cron": "*/5 * * * *", "script": "cd /a\n𠮷\n", "env": {"N": "08"}}
    assert write_yaml({"jobs": [job]}) == (
        "jobs:\n"
        "- name: 備份 🚀\n"
        "  cron: '*/5 * * * *'\n"
        "  script: |\n"
        "    cd /a\n"
        "    𠮷\n"
        "  env:\n"
        "    N: '08'\n"
    )


@settings(derandomize=True, deadline=None, max_examples=300)
@given(texts, st.lists(json_values, max_size=3))
@example("\u3000indented", ["note:\xa0x", {"\xa0": 1}])
def test_reads_back_unchanged(text, args):
    job = {"name": "a", "description": text, "script_type": "celery", "script": "t", "args": args}
    data = {"jobs": [job | {"env": {"A": text}, "stdin": text}]}
    written = write_yaml(data)
    ours = read_job_text(written, name="a.yaml", options=ReadOptions()).to_data()
    # As JSON, since 1 == True.
    assert json.dumps(ours) == json.dumps(yaml.safe_load(written)) == json.dumps(data)
