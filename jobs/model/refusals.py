"""The error messages that several kinds of request share."""

from jobs.messages import Message, excerpt, message

REQUIRED = message("required", "This field is required.")
EMPTY = message("empty", "This cannot be empty.")
INVALID_VALUE = message("invalid_value", "This value is not valid.")
PAST_TIME = message("past_time", "This time has passed already.")
NOT_JSON = message("not_json", "This must be plain JSON data.")
TWO_ENDS = message("two_ends", "Give a time or a duration, not both.")
ENDS_BEFORE_START = message("ends_before_start", "The end is before the start.")
NO_SUCH_ADDRESS = message("no_such_address", "There is nothing at this address.")
METHOD_NOT_ALLOWED = message("method_not_allowed", "This address does not take that method.")
BAD_REQUEST = message("bad_request", "The request could not be read.")


def too_long(limit: int) -> Message:
    return message("too_long", "This can be {limit} characters at most.", limit=limit)


def name_taken(name: str) -> Message:
    return message("name_taken", "The name “{name}” is taken.", name=name)


def job_not_found(name: str) -> Message:
    return message("job_not_found", "There is no job “{name}”.", name=excerpt(name))


def too_many_bytes(limit: int) -> Message:
    return message("too_many_bytes", "This can be {limit} bytes at most.", limit=limit)


def not_an_assignment(text: str) -> Message:
    return message("not_an_assignment", "Write “{text}” as NAME=VALUE.", text=excerpt(text))


def did_you_mean(name: str) -> Message:
    return message("nearest_name", "Did you mean “{name}”?", name=name)


def pool_not_found(name: str) -> Message:
    return message("pool_not_found", "There is no pool “{name}”.", name=excerpt(name))
