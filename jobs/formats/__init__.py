"""Files that hold jobs: reading them as job definitions, and writing definitions back."""
