# For .github/workflows/ in the repository that has your job files.
name: Check the jobs
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      # The variable has the address of your copy of jobclock, like git+https://…@TAG.
      - run: pip install "$JOBCLOCK_SOURCE"
        env:
          JOBCLOCK_SOURCE: ${{ vars.JOBCLOCK_SOURCE }}
      - run: jobclock check jobs --strict

      # This shows what a merge would change. A viewer's token is enough, and no secret is needed.
      - run: jobclock apply jobs --source git --prune --environment production --dry-run
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          JOBCLOCK_URL: ${{ vars.JOBCLOCK_URL }}
          JOBCLOCK_TOKEN: ${{ secrets.JOBCLOCK_VIEWER_TOKEN }}
