"""Every answer of a later release can be read, whatever it has added and however deep."""

import json
from enum import StrEnum
from typing import get_type_hints

import pytest
from pydantic import BaseModel, ValidationError

from jobs.client import Client
from jobs.model.definition import JobDefinition
from jobs.model.run import Run, Status
from jobs.model.tolerance import classes_in

TIME = "2027-01-13T10:00:00+00:00"
EXAMPLES = {str: "text", int: 1, float: 1.5, bool: True, bytes: "aGk="}
SPECIAL = {"Range": {"start": TIME, "end": "2028-01-01"}, "Window": {}}


def answer_models():
    hints = (get_type_hints(method) for name, method in vars(Client).items() if name[0] != "_")
    classes = {kind for hint in hints for kind in classes_in(hint["return"])}
    return sorted((kind for kind in classes if issubclass(kind, BaseModel)), key=str)


def from_a_later_release(model):
    """Data for the model, with a new field in each mapping and a new value for each enum."""
    data = {"added_later": {"x": [1]}, **SPECIAL.get(model.__name__, {})}
    for name, field in model.model_fields.items():
        outer, *inner = [*classes_in(field.annotation), object]
        is_list, is_dict = (f"{kind}[" in str(field.annotation) for kind in ("list", "dict"))
        ours = [kind for kind in (outer, *inner) if issubclass(kind, BaseModel | StrEnum)]
        if ours:
            value = from_a_later_release(ours[0]) if issubclass(ours[0], BaseModel) else "novel"
            data[name] = [value] if is_list else {"name": value} if is_dict else value
        elif field.is_required() and name not in data:
            data[name] = [] if is_list else {} if is_dict else EXAMPLES.get(outer, TIME)
    return data


@pytest.mark.parametrize("model", answer_models(), ids=lambda model: model.__name__)
@pytest.mark.filterwarnings("error")
def test_an_answer_of_a_later_release_is_read_and_can_be_shown(model):
    answer = model.model_validate_json(json.dumps(from_a_later_release(model)))
    assert "added_later" not in answer.model_dump_json()


def test_an_unknown_status_keeps_its_text_and_equals_no_known_one():
    run = Run.model_validate(from_a_later_release(Run))
    assert (run.status, run.status.value, run.attempts[0].status) == ("novel",) * 3
    assert run.status not in list(Status)
    assert json.loads(run.model_dump_json())["status"] == "novel"


@pytest.mark.parametrize("fields", [{"overlap": "novel"}, {"retry": {"added_later": 1}}])
def test_what_a_person_writes_is_still_checked(fields):
    with pytest.raises(ValidationError):
        JobDefinition(name="job", script="true", **fields)
