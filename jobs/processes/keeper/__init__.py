"""The process that runs one attempt with `survive_restart`, and lives on when the service ends.

Like the supervisor, it imports only the standard library. It imports all of its code before the
script starts, since another release may be installed over it meanwhile.
"""
