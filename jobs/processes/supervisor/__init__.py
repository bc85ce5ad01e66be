"""The small process that starts scripts, and kills them when the service is gone.

It imports only the standard library. A small process spawns quickly. It also keeps the figure for a
script's peak memory true, because a child inherits the peak of its parent.
"""
