"""Commands that stop ratings from counting, undo that, and list what is excluded."""

from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Struct, field

from stream_app.cli.moderation import looked_up, note_unseen, require_users, send_action
from stream_app.cli.options import Config, Json, require_ids
from stream_app.cli.parameters import Argument, Option
from stream_app.errors import BadInput
from stream_app.output import note, print_json, print_table, say
from stream_app.settings import Settings, load_settings

if TYPE_CHECKING:
    from stream_app.store.connection import Connection
    from stream_app.store.layout import Layout
    from stream_app.store.ratings.exclusions import Period


def _option(name: str, metavar: str, help: str) -> Any:
    return Option(name, metavar=metavar, help=help)


Items = Annotated[list[str] | None, Argument(metavar="ITEM", help="The items, by their ids.")]
Start = Annotated[str | None, _option("--from", "TIME", "The period's start, such as 2027-01-02T10:00Z.")]
End = Annotated[str | None, _option("--to", "TIME", "Its end, which is not part of it.")]
Users = Annotated[list[str] | None, _option("--user", "USER", "A user, in place of an item. May be repeated.")]


class ExcludedPeriod(Struct):
    item: str
    start: str = field(name="from")
    end: str = field(name="to")
    since: str


class ExcludedUser(Struct):
    digest: str
    since: str


class Findings(Struct):
    """What Redis says of the periods that a command names, before its events arrive."""

    unseen: list[str]
    variants: list[str]  # of the items, whose ratings count as theirs
    remarks: list[str]


def exclude(
    items: Items = None,
    start: Start = None,
    end: End = None,
    users: Users = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Stop an item's ratings of a period, or all of a user's, from counting. They are kept."""
    _act("exclude", items, start, end, users, load_settings(config), json)


def include(
    items: Items = None,
    start: Start = None,
    end: End = None,
    users: Users = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Undo an exclude. Name the same item and times, or the same user."""
    _act("include", items, start, end, users, load_settings(config), json)


def exclusions(config: Config = None, json: Json = False) -> None:
    """List what is excluded: items' periods, and users by their digests."""
    from stream_app.store.connection import Connection
    from stream_app.store.excluded import exclusions_in_force
    from stream_app.store.layout import Layout, stored_layout

    redis = Connection(load_settings(config))
    in_force = exclusions_in_force(redis, stored_layout(redis) or Layout.of(redis.settings))
    users = [ExcludedUser(each.user.hex(), _iso(each.time)) for each in in_force if each.user]
    periods = [
        ExcludedPeriod(period.item, _iso(period.start), _iso(period.end), _iso(each.time))
        for each in in_force
        if (period := each.period)
    ]
    if json:
        print_json({"periods": periods, "users": users})
        return
    if periods:
        headers = ["Item", "From", "To", "Excluded since"]
        print_table(headers, [(each.item, each.start, each.end, each.since) for each in periods], left=headers)
    if periods and users:
        say()
    if users:
        headers = ["User's digest", "Excluded since"]
        print_table(headers, [(each.digest, each.since) for each in users], left=headers)
    if not in_force:
        say(f"Nothing is excluded in the namespace {redis.settings.namespace}.")


def _act(
    action: str,
    items: list[str] | None,
    start: str | None,
    end: str | None,
    users: list[str] | None,
    settings: Settings,
    json: bool,
) -> None:
    if users and not items and start is None and end is None:
        _act_on_users(action, users, settings, json)
    elif items and not users and start is not None and end is not None:
        _act_on_periods(action, items, _time("--from", start, settings), _time("--to", end, settings), settings, json)
    else:
        raise BadInput(f"Write pundit {action} ITEM --from TIME --to TIME, or pundit {action} --user USER.")


def _act_on_users(action: str, users: list[str], settings: Settings, json: bool) -> None:
    from stream_app.store.ratings.encoding import USER, digest

    require_users(users, settings)
    digests = {user: digest(user, USER).hex() for user in users}
    send_action(action, "user", users, settings).print(json, digests=digests)
    if not json:
        print_table(["User", "Digest"], digests.items(), left=["User", "Digest"])


def _act_on_periods(action: str, items: list[str], start: int, end: int, settings: Settings, json: bool) -> None:
    from stream_app.store.ratings.exclusions import Period
    from stream_app.store.seen import unseen_items
    from stream_app.store.variants import variants_of

    require_ids(items, "item")
    if start >= end:
        raise BadInput(f"--from {_iso(start)} is not before --to {_iso(end)}. The period ends just before --to.")

    def look(redis: Connection, layout: Layout) -> Findings:
        unseen = unseen_items(redis, layout, items)
        periods = [Period(item, start, end) for item in items if item not in unseen]
        remark_on = _ratings_covered if action == "exclude" else _not_excluded
        variants = [variant for variant in variants_of(redis, items) if variant not in items]
        return Findings(unseen, variants, remark_on(redis, layout, periods))

    found = looked_up(settings, look)
    bounds = {"from": _iso(start), "to": _iso(end)}
    unseen = found.unseen if found else None
    variants = found.variants if found else []
    send_action(action, "item", items + variants, settings, bounds).print(
        json, **bounds, unseen=unseen, variants=variants
    )
    note_unseen(unseen)
    if variants:
        note(f"That includes the variants of what you named: {len(variants):,} in all.")
    elif not found and settings.catalog.fields.parent:
        note("Note: only Redis knows the variants, so none was sent. Run this again once it can be reached.")
    for remark in found.remarks if found else ():
        note(remark)


def _ratings_covered(redis: Connection, layout: Layout, periods: list[Period]) -> list[str]:
    """A period in the wrong time zone shows here."""
    from stream_app.trust.families import family_ratings

    remarks = []
    for item, start, end in periods:
        covered = int((family_ratings(redis, layout, [item], start).time < end).sum())
        remarks.append(f"From {_iso(start)} to {_iso(end)} lie {covered:,} of the ratings that count for {item}.")
    return remarks


def _not_excluded(redis: Connection, layout: Layout, periods: list[Period]) -> list[str]:
    from stream_app.store.excluded import exclusions_in_force

    in_force = {each.period for each in exclusions_in_force(redis, layout)}
    return [
        f"Note: {period.item} has no exclusion with exactly these times to undo. See pundit exclusions."
        for period in periods
        if period not in in_force
    ]


def _time(option: str, text: str, settings: Settings) -> int:
    from stream_app.inputs.times import time_of_option

    return time_of_option(option, text, settings.input.date_order)


def _iso(time: int) -> str:
    from stream_app.inputs.times import as_datetime

    return as_datetime(time).isoformat().replace("+00:00", "Z")
