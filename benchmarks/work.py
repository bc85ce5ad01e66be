"""The functions that jobs call."""


def nothing() -> None:
    pass


def items(count: int) -> dict[str, list[str]]:
    return {"items": [f"item-{number}" for number in range(count)]}
