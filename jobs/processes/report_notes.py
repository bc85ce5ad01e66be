"""The notes that the supervisor leaves in the output. It has no catalogs, so it is given them."""

from jobs.i18n import _
from jobs.processes.protocol import ReportFault


def report_notes() -> dict[ReportFault, str]:
    return {
        ReportFault.UNREADABLE: _("This line of JOB_REPORT could not be read:"),
        ReportFault.BAD_STATE_NAME: _(
            "A name of state has only A to Z, a to z, digits and _, and does not begin with a "
            "digit, JOB_ or JOBCLOCK_. This line is left out:"
        ),
        ReportFault.MORE_OF_A_KIND: _("More such lines are left out, with no further note."),
        ReportFault.TOO_MUCH: _("This line of JOB_REPORT passes the limit for values or state:"),
        ReportFault.TOO_FAST: _("More was written to JOB_REPORT than can be read. Some is lost."),
        ReportFault.OVERWRITTEN: _(
            "JOB_REPORT was overwritten, which may lose lines. Append to it."
        ),
    }
