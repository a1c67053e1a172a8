"""The command for records that could not be counted."""

from collections import Counter, deque
from typing import Annotated

import msgspec

from stream_app.cli.options import Config, Json
from stream_app.cli.parameters import Option
from stream_app.output import note, print_json, print_table, say
from stream_app.settings import Settings, load_settings

PREVIEW = 60


def dead_letters(
    resend: Annotated[bool, Option("--resend", help="Send again those that the settings now accept.")] = False,
    limit: Annotated[int, Option(min=1, help="Records to list.")] = 20,
    config: Config = None,
    json: Json = False,
) -> None:
    """List rejected records with their reasons, or send them again after a fix."""
    settings = load_settings(config)
    _resend(settings, json) if resend else _list(settings, limit, json)


def _resend(settings: Settings, json: bool) -> None:
    from stream_app.ingest.resending import resend

    result = resend(settings, note)
    if json:
        return print_json(result)
    say(f"Sent {result.resent:,} again. {result.still_bad:,} would still be rejected, and stay where they are.")
    if result.expired:
        say(f"{result.expired:,} point to records that Kafka no longer holds.")


def _list(settings: Settings, limit: int, json: bool) -> None:
    from stream_app.ingest.resending import pending_letters

    reasons, shown = Counter[str](), deque[dict[str, object]](maxlen=limit)
    for origin, reason, error, record, _ in pending_letters(settings, note):
        reasons[reason] += 1
        value = record.value.decode(errors="replace") if record and record.value is not None else None
        shown.append({**msgspec.structs.asdict(origin), "reason": reason, "error": error, "value": value})
    if json:
        return print_json({"total": reasons.total(), "reasons": reasons, "letters": list(shown)})
    by_reason = ", ".join(f"{reason} {count:,}" for reason, count in reasons.most_common())
    say(f"{reasons.total():,} dead letters: {by_reason}." if reasons else "No dead letters.")
    if shown:
        say()
        rows = [
            ("{topic}:{partition}:{offset}".format(**s), s["error"], str(s["value"] or "")[:PREVIEW]) for s in shown
        ]
        print_table(["Record", "Error", "Value"], rows, left=["Record", "Error", "Value"])
