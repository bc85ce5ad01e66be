"""What a person can do. Permission is checked here, once, for every front end.

Each method takes the actor first. Those that take `data` validate it themselves, after the
permission, so every front end gives the same errors in the same order.
"""
