"""How long the input topics keep their records, and what that puts at risk."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from stream_app.errors import Outage
from stream_app.kafka.log_client import LogClient
from stream_app.kafka.scanning import held_ranges
from stream_app.settings import Settings

UNITS = {"days": 86_400, "hours": 3600, "minutes": 60}


def duration(seconds: float) -> str:
    """
    >>> duration(604_800), duration(5400), duration(0.5)
    ('7 days', '90 minutes', '0.5 seconds')
    """
    for name, length in UNITS.items():
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {name}"
    return f"{round(seconds, 1):g} seconds"


def expiry_warnings(settings: Settings) -> dict[str, str]:
    """A few sentences for each input topic that expires records."""
    configs = asyncio.run(_configs(settings))
    warnings = {}
    for topic, config in configs.items():
        if expiry := _configured_expiry(config) if config else _evident_expiry(settings, topic):
            at_risk = {settings.kafka.ratings_topic: "ratings", settings.catalog.topic: "products"}.get(
                topic, "commands"
            )
            warnings[topic] = (
                f"The topic {topic} {expiry}. If Redis is lost, or in a rebuild, only an export holds the older "
                f"{at_risk}, and without one hidden items and erased users can come back. "
                "Set its retention.ms and retention.bytes to -1, or run pundit export well within that limit."
            )
    return warnings


async def _configs(settings: Settings) -> dict[str, dict[str, str]]:
    client = LogClient(settings.kafka)
    try:
        return {topic: await client.topic_config(topic) for topic in settings.input_topics}
    finally:
        await client.close()


def _configured_expiry(config: Mapping[str, str]) -> str | None:
    if "delete" not in config.get("cleanup.policy", "delete"):
        return None
    limits = []
    if (milliseconds := int(config.get("retention.ms", -1))) >= 0:
        limits.append(f"after {duration(milliseconds / 1000)}")
    if (size := int(config.get("retention.bytes", -1))) >= 0:
        limits.append(f"past {size:,} bytes a partition")
    return f"expires records {' or '.join(limits)}" if limits else None


def _evident_expiry(settings: Settings, topic: str) -> str | None:
    """For a broker that does not tell a topic's settings."""
    with suppress(Outage):  # a commands topic may not exist yet
        if any(first > 0 for first, _ in held_ranges(settings, topic).values()):
            return "has a limit that has already expired records"
    return None
