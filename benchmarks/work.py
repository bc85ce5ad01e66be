"""The functions that jobs call."""


def nothing() -> None:
    pass
