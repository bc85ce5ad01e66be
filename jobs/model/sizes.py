"""An amount of memory, which is kept as it was written."""

from functools import lru_cache
from typing import Annotated

from pydantic import BeforeValidator, ByteSize, Field, TypeAdapter

from jobs.errors import BadValueError
from jobs.messages import message
from jobs.model import limits

_SMALLEST = 1_000_000  # A bare 200 is far more likely to be a mistake than to mean bytes.
_BYTES = TypeAdapter(ByteSize)


@lru_cache(maxsize=256)
def bytes_in(size: str) -> int:
    return int(_BYTES.validate_python(size))


def _size(value: object) -> str:
    text = str(value).strip()
    try:
        # Pydantic reads "1,5GB" as one byte, and ignores what follows a unit.
        is_plain = text.replace(".", "", 1).replace(" ", "", 1).isalnum()
        if is_plain and len(text) <= limits.NAME_LENGTH and bytes_in(text) >= _SMALLEST:
            return text
    except ValueError:
        pass
    raise BadValueError(message("bad_size", "Write a size of at least 1MB, such as 200MB or 2GiB."))


Size = Annotated[
    str, BeforeValidator(_size, json_schema_input_type=str | int), Field(examples=["200MB"])
]
