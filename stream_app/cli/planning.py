"""`pundit plan`."""


def plan() -> None:
    """Which items to spend more ratings on."""
    raise NotImplementedError
