"""The scheduler routes of the Fess admin API."""
