import pytest

from jobs.errors import InvalidInputError
from jobs.formats.files import read_job_files
from jobs.formats.job_file import ReadOptions
from jobs.model.definition import JobDefinition
from jobs.model.validation import validated
from jobs.rules.passed_values import passed_to_step
from jobs.rules.step_state import StepState
from jobs.rules.workflow import StepRules
from jobs.store.catalog.versions import read_definition
from tests.support.workflows import step

HEAD = "jobs:\n- name: etl\n  steps:\n  - {name: load-a, script: x}\n"


def read(tmp_path, text):
    (tmp_path / "jobs.yaml").write_text(text)
    return read_job_files([str(tmp_path / "jobs.yaml")], ReadOptions())[0].job_set.jobs[0]


@pytest.mark.parametrize(
    ("written", "code", "words"),
    [
        ("name: b, needs: lod-a", "two_sentences", "no step “lod-a”. Did you mean “load-a”?"),
        ("name: b, needs: [b]", "step_cycle", "b → b"),
        ("name: Load_A", "steps_share_variables", "“load-a” and “Load_A”"),
        ("name: load-a", "repeated_step", "load-a"),
        ("name: b, when: failure", "failure_of_nothing", "“b”"),
        ("name: b, for_each: load-a.files", "list_of_no_need", "Add “load-a”"),
        ("name: b, for_each: files", "bad_for_each", "load.tables"),
        ("name: b, for_each: nope.files", "step_not_found", "“nope”"),
        ("name: b, depends_on: [load-a]", "misspelt_field", "“needs”"),
        ("name: b, overlap: queue", "unknown_field", "“overlap”"),
        ("name: b, script_type: callable", "bad_function", "“x”"),
        ("name: b, queue: slow", "field_of_another_type", "shell"),
        ("name: a/b", "slash_in_step_name", "slash"),
    ],
)
def test_a_mistake_is_refused_by_name_and_line(tmp_path, written, code, words):
    with pytest.raises(InvalidInputError) as refusal:
        read(tmp_path, f"{HEAD}  - {{{written}, script: x}}\n")
    (problem,) = refusal.value.problems
    assert (problem.line, problem.message.code) == (5, code)
    assert words in str(problem.message)


def test_only_an_approval_needs_no_script(tmp_path):
    assert len(read(tmp_path, HEAD + "  - {name: gate, approval: true}\n").scripts()) == 1
    with pytest.raises(InvalidInputError) as refusal:
        read(tmp_path, HEAD + "  - {name: gate}\n")
    assert refusal.value.problems[0].field == "jobs.0.steps.1.script"


def test_a_steps_arguments_keep_their_types_in_a_file(tmp_path):
    text = HEAD + "  - {name: b, script_type: callable, script: 'a:b', args: [1, '2', true]}\n"
    assert read(tmp_path, text).for_step("b").args == [1, "2", True]


def test_the_jobs_fields_are_defaults_that_a_step_can_undo_also_when_stored():
    own = step("own", script_type="shell", secrets=[], retry={}, env={"B": "step"}, nice=0)
    fields = {"script_type": "python", "python": "/p", "secrets": ["KEY"], "nice": 5}
    fields |= {"retry": {"attempts": 3}, "env": {"A": "job", "B": "job"}}
    written = validated(JobDefinition, {"name": "etl", "steps": [step("plain"), own], **fields})
    stored = read_definition(written.model_dump_json(exclude_defaults=True))
    assert stored == validated(JobDefinition, written.to_data()) == written
    plain, own = (each.to_data() for each in stored.scripts())
    assert plain == {"name": "etl", "script": "true", **fields}
    assert own == {"name": "etl", "script": "true", "env": {"A": "job", "B": "step"}}


def test_names_in_other_scripts_do_not_clash():
    assert validated(JobDefinition, {"name": "etl", "steps": [step("抽出"), step("読込")]}).steps


def test_a_variable_is_set_only_if_it_can_be_right():
    values = {
        "a": {"b_c": 1, "file.name": "$(x)", "list": [1], "big": "x" * 65536, "nul": "\0"},
        "a-b": {"c": 2},
        "job": {"report": "/etc/passwd"},
        "beside": {"n": 1},
    }
    rules = [*map(StepRules, values), StepRules("last", ("a", "a-b", "job"))]
    states = {name: StepState(reported_values=each) for name, each in values.items()}
    passed = passed_to_step(rules, states, "last")
    assert passed.variables == {"A_FILE_NAME": "$(x)", "A_LIST": "[1]"}
    assert passed.left_out == ["A_BIG", "A_B_C", "A_NUL", "JOB_REPORT"]
