"""The parts of the OpenAPI document that FastAPI cannot see: bodies and problems."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from jobs.model.problem import ProblemDetails
from jobs.web.problems import MEDIA_TYPE

_REFERENCE = "#/components/schemas/{model}"
_MEANINGS = {
    401: ("token_invalid", "The token is missing, unknown, revoked or expired."),
    403: ("forbidden", "The token's role does not allow this."),
    404: ("job_not_found", "Something that the request names does not exist."),
    409: ("stale_version", "The request conflicts with the present state."),
    413: ("request_too_large", "The request is larger than the limit."),
    422: ("invalid_input", "The input is not valid; `errors` names each field."),
    503: ("database_unavailable", "The database cannot be used just now. Try again."),
}
_body_models: set[type[BaseModel]] = {ProblemDetails}


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: _problem_response(status) for status in statuses}


def body(model: type[BaseModel]) -> dict[str, Any]:
    """Return the `openapi_extra` that documents a body which the route passes on unread."""
    _body_models.add(model)
    required = any(field.is_required() for field in model.model_fields.values())
    return {
        "requestBody": {
            "required": required,
            "content": {"application/json": {"schema": _reference(model)}},
        },
        "responses": {"413": _problem_response(413)},
    }


def complete_document(app: FastAPI) -> None:
    generated = app.openapi

    def openapi() -> dict[str, Any]:
        document = generated()
        schemas = document["components"]["schemas"]
        if ProblemDetails.__name__ not in schemas:
            models = sorted(_body_models, key=lambda model: model.__name__)
            _, ours = models_json_schema(
                [(model, "validation") for model in models], ref_template=_REFERENCE
            )
            document["components"]["schemas"] = ours["$defs"] | schemas
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _reference(model: type[BaseModel]) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def _problem_response(status: int) -> dict[str, Any]:
    code, meaning = _MEANINGS[status]
    return {
        "description": f"{meaning} For example `{code}`.",
        "content": {MEDIA_TYPE: {"schema": _reference(ProblemDetails)}},
    }
