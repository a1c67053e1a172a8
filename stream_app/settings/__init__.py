"""Typed, immutable settings, read once at start."""

from stream_app.settings.catalog import Catalog
from stream_app.settings.kafka import Kafka
from stream_app.settings.load import environment_for, load_settings, settings_from
from stream_app.settings.redis import Redis
from stream_app.settings.sections import Ageing, Http, Ranking, Settings
from stream_app.settings.source import Input, Scale

__all__ = [
    "Ageing",
    "Catalog",
    "Http",
    "Input",
    "Kafka",
    "Ranking",
    "Redis",
    "Scale",
    "Settings",
    "environment_for",
    "load_settings",
    "settings_from",
]
