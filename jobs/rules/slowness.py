"""Decides whether a running attempt has taken long enough to be worth a look."""

from datetime import timedelta

from jobs.messages import Message, message, plural
from jobs.rules.alert_state import SKIPS_WORTH_AN_ALERT

_TIMES_THE_USUAL = 3
# A job of a few milliseconds takes three times as long whenever its machine is busy.
_SMALLEST_EXCESS = timedelta(seconds=30)


def why_slow(
    elapsed: timedelta, *, limit: timedelta | None, usual_seconds: float | None, skips: int
) -> Message | None:
    """`limit` is the job's `longer_than`, and `skips` counts the due times skipped meanwhile."""
    if limit:
        too_long = message("slow_past_limit", "It has run longer than {limit}.", limit=limit)
        return too_long if elapsed > limit else None
    if usual_seconds is not None:
        usual = timedelta(seconds=round(usual_seconds, 2 if usual_seconds < 10 else 0))
        if elapsed > max(_TIMES_THE_USUAL * usual, usual + _SMALLEST_EXCESS):
            return message(
                "slow_against_usual", "It is still running, and usually takes {usual}.", usual=usual
            )
    elif skips >= SKIPS_WORTH_AN_ALERT and elapsed > _SMALLEST_EXCESS:
        return plural(
            "slow_and_blocking",
            "It is still running, and {count} due time was skipped meanwhile.",
            "It is still running, and {count} due times were skipped meanwhile.",
            count=skips,
        )
    return None
