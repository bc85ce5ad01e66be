import pytest
import yaml

from jobs.formats.yaml.mistakes import explain


@pytest.mark.parametrize("loader", [yaml.BaseLoader, yaml.CBaseLoader])
@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("a: [b, c\nd: e\n", "yaml_unclosed_bracket"),
        ("a: b\nc\nd: e\n", "yaml_missing_colon"),
        ("a: b\n  c: d\n", "yaml_misplaced_colon"),
        ("a: - b\n", "yaml_misplaced_dash"),
        ("a:\n  - b\n c: d\n", "yaml_misaligned"),
        ("a: [,]\n", "yaml_missing_value"),
        ("a: & b\n", "yaml_special_character"),
    ],
)
def test_the_parsers_complaint_becomes_a_message_of_ours(loader, text, code):
    with pytest.raises(yaml.YAMLError) as caught:
        list(yaml.parse(text, loader))
    (problem,) = explain(caught.value, text)
    assert problem.message.params["reason"].code == code
