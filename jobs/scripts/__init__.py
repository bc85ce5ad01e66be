"""What to run: one file for each script type, with its own fields and checks.

The model imports these files to check a job, so they may use `JobDefinition` only in annotations.
"""
