"""The small process that starts scripts, and kills them when the service is gone.

It imports only the standard library. Being small keeps spawning fast and a script's peak memory
true, since a child starts with the peak of its parent.
"""
