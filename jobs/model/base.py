"""What the models of requests and of answers have in common."""

from typing import Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from jobs.messages import Message
from jobs.model.tolerance import tolerated

T = TypeVar("T")


class Input(BaseModel):
    """Something that a person wrote, where an unknown field is probably a typing error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        # Only keys are cached. Cached values would lie scattered over the memory of a large apply,
        # and keep all of it from being given back.
        cache_strings="keys",
    )


class Output(BaseModel):
    """Something that the service answers. A client can read it from any later release."""

    model_config = ConfigDict(extra="ignore", frozen=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _tolerate_a_later_release(cls, data: object) -> object:
        return tolerated(cls, data)


class Notice(Output):
    """A reason, error or warning."""

    code: str = Field(examples=["timed_out"])
    """A code for programs, which stays the same between releases."""
    detail: str = Field(examples=["The attempt ran longer than its timeout of 1 hour."])
    """The text, in the reader's language."""

    @classmethod
    def of(cls, message: Message) -> Self:
        return cls(code=message.code, detail=str(message))

    @classmethod
    def maybe(cls, message: Message | None) -> Self | None:
        return cls.of(message) if message else None


class Page(Output, Generic[T]):
    """Pass `next_cursor` as `cursor` to get the next page. It is null on the last one.

    `previous_cursor` leads back in the same way, and is null on the first page.
    """

    # Pydantic would look for the source of each Page[...] in the file that names it.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[T]
    next_cursor: str | None = None
    previous_cursor: str | None = None
