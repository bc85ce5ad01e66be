"""What the response to an `http` job's request must be like."""

import warnings
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from jobs.model import limits
from jobs.model.base import Input
from jobs.model.fields import WHOLE, Line, PlainJson, Value, when_new
from jobs.scripts.json_paths import check_json_path


def _one_as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


_Status = Annotated[int, Field(ge=100, le=599), WHOLE]
_Text = Annotated[Value, Field(min_length=1)]
_Path = Annotated[Line, when_new(check_json_path)]
_FEW = Field(max_length=limits.LIST_ITEMS)

with warnings.catch_warnings():
    # The field `json` hides a method that Pydantic has deprecated, and that nothing here calls.
    warnings.filterwarnings("ignore", 'Field name "json"')

    class ExpectedResponse(Input):
        status: Annotated[
            list[_Status],
            _FEW,
            BeforeValidator(_one_as_list, json_schema_input_type=_Status | list[_Status]),
        ] = Field(default_factory=list, examples=[[200, 404]])
        """The status must be one of these. The default is any from 200 to 299."""
        contains: Annotated[
            list[_Text],
            _FEW,
            BeforeValidator(_one_as_list, json_schema_input_type=_Text | list[_Text]),
        ] = Field(default_factory=list)
        """The body must contain each of these texts."""
        json: PlainJson[Annotated[dict[_Path, Any], _FEW]] = Field(  # type: ignore[assignment]
            default_factory=dict, examples=[{"response.status": 0}]
        )
        """The body must be JSON, and have each of these values at its path."""
