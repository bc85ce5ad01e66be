"""A request to see what is due in a span across all jobs, and the answer."""

from pydantic import Field

from jobs.model import limits
from jobs.model.base import Input, Output
from jobs.model.fields import Instant, SearchText, Timestamp


class ForecastQuery(Input):
    since: Instant | None = None
    """The start of the span. The default is now, and it cannot be earlier."""
    until: Instant | None = None
    """The default is a day after `since`."""
    job: SearchText | None = None
    """The id or the name of a job."""
    tag: SearchText | None = None
    limit: int = Field(100, ge=1, le=limits.PAGE_ITEMS)
    """How many due times to list. The counts cover all of them."""


class ForecastItem(Output):
    due_at: Timestamp
    job: str
    job_id: str
    usual_seconds: float | None
    """A moving average of the job's successful runs."""
    blackout: str | None
    """The calendar that blacks out this due time, if one does."""


class ForecastMinute(Output):
    minute: Timestamp
    count: int


class Forecast(Output):
    since: Timestamp
    until: Timestamp
    complete: bool
    """If this is false, the span had too many due times, and `until` is earlier than was asked."""
    total: int
    """How many runs will start, which leaves out those in a blackout."""
    minutes: list[ForecastMinute]
    """How many runs will start in each minute that has any."""
    items: list[ForecastItem]
    """The earliest due times."""
