- id: jobclock-check
  name: jobclock check
  description: Finds the mistakes in job files. Give their folder in `args`.
  language: python
  entry: jobclock check
  args: [jobs]
  # The files name each other's calendars and jobs, so all are checked if any has changed.
  pass_filenames: false
  files: \.(ya?ml|json|ics|timer|service)$
