"""What the package raises, and warns of."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stream_app import errors
from stream_app.errors import Outage, PunditError

__all__ = ["BadInput", "DataWarning", "Outage", "PunditError", "as_python_errors", "require_counts"]


class BadInput(errors.BadInput, ValueError):
    """An argument, a setting or the data is wrong."""


class DataWarning(UserWarning):
    """Rows were left out, or the data is valid but probably not what was meant."""


@contextmanager
def as_python_errors(reword: Callable[[str], str] = str) -> Iterator[None]:
    """Inside the service, bad input is no `ValueError`, so that no handler of a parser's errors takes it."""
    try:
        yield
    except errors.BadInput as error:
        raise BadInput(reword(str(error))) from None


def require_counts(**counts: int) -> None:
    for name, count in counts.items():
        if not hasattr(count, "__index__") or count < 0:
            raise BadInput(f"{name} must be a whole number, 0 or more, not {count!r}.")
