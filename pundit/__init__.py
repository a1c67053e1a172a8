"""Pundit Stream from Python: rank a frame of ratings, read a running service, or start one for a test."""

from importlib import import_module
from typing import TYPE_CHECKING

from pundit.errors import BadInput, DataWarning, Outage, PunditError
from stream_app import __version__

if TYPE_CHECKING:
    from pundit.client import Client
    from pundit.ranking import rank
    from pundit.service import Service, embedded
    from stream_app.store.status import BoardStanding, ItemScore, ItemStandings, Need, RankedItem, Status

__all__ = [
    "BadInput",
    "BoardStanding",
    "Client",
    "DataWarning",
    "ItemScore",
    "ItemStandings",
    "Need",
    "Outage",
    "PunditError",
    "RankedItem",
    "Service",
    "Status",
    "__version__",
    "embedded",
    "rank",
]

# Each is imported on first use, so that a program pays only for the libraries behind the names that it calls.
_MODULES = {
    "rank": "pundit.ranking",
    "Client": "pundit.client",
    **dict.fromkeys(["Service", "embedded"], "pundit.service"),
    **dict.fromkeys(
        ["BoardStanding", "ItemScore", "ItemStandings", "Need", "RankedItem", "Status"], "stream_app.store.status"
    ),
}

if not TYPE_CHECKING:  # a type checker would take any misspelt name for one of these

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'pundit' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__():
        return __all__
