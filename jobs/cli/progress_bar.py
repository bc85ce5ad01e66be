"""A run's progress as one line of text."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from jobs.i18n import _, format_distance, format_number

if TYPE_CHECKING:
    from jobs.model.reports import Progress

_WIDTH = 10


def progress_bar(progress: "Progress") -> str:
    parts = [format_number(progress.done)]
    if progress.total and progress.share is not None:
        bar = ("#" * int(_WIDTH * progress.share)).ljust(_WIDTH, "-")
        parts = [f"[{bar}] {parts[0]}/{format_number(progress.total)}"]
    if progress.ends_at and progress.ends_at > (now := datetime.now(UTC)):
        parts.append(_("ends {when}").format(when=format_distance(progress.ends_at - now)))
    return ", ".join(filter(None, [*parts, progress.message]))
