"""What to run: one file for each script type, with its own fields and checks.

The model checks a job with these files, so they name `JobDefinition` only in annotations.
"""
