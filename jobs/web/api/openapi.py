"""The parts of the OpenAPI document that FastAPI cannot see: bodies, problems, headers and HEAD."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from jobs.model.job import Job
from jobs.model.problem import ProblemDetails
from jobs.web.problems import MEDIA_TYPE

_REFERENCE = "#/components/schemas/{model}"
_MEANINGS = {
    401: ("token_invalid", "The token is missing, unknown, revoked or expired."),
    403: ("forbidden", "The token's role does not allow this."),
    404: ("job_not_found", "Something that the request names does not exist."),
    409: ("stale_version", "The request conflicts with the present state."),
    412: ("precondition_failed", "`If-Match` or `If-None-Match` is not met."),
    413: ("request_too_large", "The request is larger than the limit."),
    422: ("invalid_input", "The input is not valid; `errors` names each field."),
    503: ("database_unavailable", "The database cannot be used just now. Try again."),
}
_CONDITIONS = {
    "If-Match": "Go on only if the job's version is still that of this `ETag`.",
    "If-None-Match": "An `ETag` of the job. A read gets 304 if it is current, and a change 412.",
}
_ANSWER_HEADERS = {
    "Content-Location": "The job's own address.",
    "ETag": "The job's tag, for `If-Match` and `If-None-Match`.",
    "Location": "The address of what was created, or at which to follow what was accepted.",
    "Vary": "Names `Accept-Language`, which chooses the language of texts.",
}
_body_models: set[type[BaseModel]] = {ProblemDetails}


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: _problem_response(status) for status in statuses}


def body(model: type[BaseModel], *others: type[BaseModel]) -> dict[str, Any]:
    """Return the `openapi_extra` that documents a body which the route passes on unread."""
    _body_models.update([model, *others])
    schema = {"anyOf": list(map(_reference, [model, *others]))} if others else _reference(model)
    required = any(field.is_required() for field in model.model_fields.values())
    return {
        "requestBody": {
            "required": required,
            "content": {"application/json": {"schema": schema}},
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
            document["components"]["headers"] = {
                name: {"description": meaning, "schema": {"type": "string"}}
                for name, meaning in _ANSWER_HEADERS.items()
            }
            for path, operations in document["paths"].items():
                for operation in operations.values():
                    _add_headers(path, operation)
                if "get" in operations:
                    operations["head"] = _head_of(operations["get"])
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _add_headers(path: str, operation: dict[str, Any]) -> None:
    if "{job}" in path:
        operation["parameters"] += [
            {"name": name, "in": "header", "description": meaning, "schema": {"type": "string"}}
            for name, meaning in _CONDITIONS.items()
        ]
    for status, response in operation["responses"].items():
        names = ["Vary"]
        if status in ("201", "202"):
            names.append("Location")
        schema = response.get("content", {}).get("application/json", {}).get("schema")
        if status == "304" or schema == _reference(Job):
            names += ["ETag", "Content-Location"]
        shared = {name: {"$ref": f"#/components/headers/{name}"} for name in names}
        response["headers"] = response.get("headers", {}) | shared


def _head_of(get: dict[str, Any]) -> dict[str, Any]:
    responses = {
        status: {name: part for name, part in response.items() if name != "content"}
        for status, response in get["responses"].items()
    }
    return get | {
        "operationId": f"{get['operationId']}_head",
        "description": "Answer as GET does, without the body.",
        "responses": responses,
    }


def _reference(model: type[BaseModel]) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def _problem_response(status: int) -> dict[str, Any]:
    code, meaning = _MEANINGS[status]
    return {
        "description": f"{meaning} For example `{code}`.",
        "content": {MEDIA_TYPE: {"schema": _reference(ProblemDetails)}},
    }
