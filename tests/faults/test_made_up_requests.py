"""Schemathesis makes up requests from the OpenAPI document. Each answer must be as documented."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.served import TOKEN

# With no slots, no made-up script or URL is ever run.
SERVICE_OPTIONS = {"slots": 0}
# Nor may a request make a channel, or send to one.
LEFT_OUT = "channel|alert|notif"
EXAMPLES = 12
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


@pytest.mark.parametrize("service", ["postgresql"], indirect=True)
def test_no_request_gets_a_500_or_an_undocumented_answer(service):
    """On PostgreSQL, which refuses values that SQLite would store."""
    schema = schemathesis.openapi.from_url(f"{service.url}/openapi.json")
    operations = [each.ok() for each in schema.exclude(path_regex=LEFT_OUT).get_all_operations()]
    assert len(operations) > 30
    for number, operation in enumerate(operations):
        job = service.add("true", f"job-{number}", params={"DAY": ""})["id"]
        fuzz(operation, existing={"job": job, "id": service.start(job), "version": 1})


def fuzz(operation, existing):
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases, st.booleans())
    def check(case, made_up_path):
        if not made_up_path:  # Or nearly every request would end at a 404.
            for name in case.path_parameters.keys() & existing.keys():
                case.path_parameters[name] = existing[name]
        case.query.pop("follow", None)  # It would wait for a run that never starts.
        case.call_and_validate(headers={"Authorization": f"Bearer {TOKEN}"}, checks=CHECKS)

    check()
