"""Why an item's rank moved: the facts, and the same in plain sentences."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from msgspec import Struct

from stream_app.errors import BadInput
from stream_app.settings.durations import seconds_in
from stream_app.trust.alerts import Alert

NAMED = 3  # of the items that passed it, and of its alerts, in the sentences


class Place(Struct):
    """How the item stood at a time. All but `at` are null if it was not on the board, or not in the rows kept."""

    at: str
    rank: int | None = None
    ratings: int | None = None
    mean: float | None = None


class Gained(Struct):
    """The item's ratings whose time is `since` or later."""

    ratings: int
    mean: float | None
    counts: list[float]


class Rival(Struct):
    """An item that changed places with this one. A rank is null where it had none, or none that was kept."""

    item: str
    title: str | None
    rank: int | None
    rank_then: int | None


class Rivals(Struct):
    """How many there are, and the best of them."""

    total: int
    items: list[Rival]


class Explanation(Struct):
    """Why an item's rank on a board moved. `summary` says the rest in sentences."""

    item: str
    title: str | None
    board: str
    since: str
    now: Place
    then: Place | None  # null if the board has no history
    history_reaches: bool  # if not, `then` is later than `since`
    exact: bool  # whether `then` is known to have stood at `since`
    below: int | None  # if `then` has no rank although the item may have had one: how many rows were kept
    hidden: bool
    gained: Gained
    own_change: bool | None  # whether its own ratings changed; null if that cannot be known
    passed_by: Rivals | None  # null without a rank both then and now
    passed: Rivals | None
    alerts: list[Alert]  # the item's, that end after `since`
    summary: list[str] = []


def moment(since: str, now: float) -> float:
    """Unix seconds, from a length of time before now, or from a time, which is in UTC unless it says otherwise.

    >>> moment("2h", now=10_000), moment("1970-01-01T01:00", now=10_000)
    (2800, 3600.0)
    """
    with suppress(ValueError):
        return now - seconds_in(since)
    with suppress(ValueError):
        written = datetime.fromisoformat(since.strip())
        if 0 <= (seconds := written.replace(tzinfo=written.tzinfo or UTC).timestamp()) <= now:
            return seconds
    raise BadInput(
        f"since is {since!r}. Write how long ago, such as 7d, 12h or 15m, or a past time, such as 2024-05-01."
    )


def sentences(facts: Explanation) -> Iterator[str]:
    yield from _on_the_history(facts)
    yield _on_the_rank(facts)
    yield from _on_its_ratings(facts)
    for alert in facts.alerts[:NAMED]:
        burst = f"{_counted(alert.ratings, 'rating')} with a mean of {alert.mean:.2f}"
        state = "They are excluded." if alert.excluded else "They still count: see pundit alerts."
        yield f"An alert covers {burst}, from {alert.start} to {alert.end}. {state}"
    if facts.passed_by and facts.passed_by.total:
        yield f"It was passed by {_names(facts.passed_by)}."
    if facts.passed and facts.passed.total:
        yield f"It is no longer behind {_names(facts.passed)}."


def named(item: str, title: str | None) -> str:
    return f"{title} ({item})" if title else item


def _on_the_history(facts: Explanation) -> Iterator[str]:
    too_short = f"The history of {facts.board} does not reach back to {facts.since}"
    if not facts.then:
        yield f"{too_short}: none has been kept yet."
    elif not facts.history_reaches:
        yield f"{too_short}, so this compares with {facts.then.at}."
    elif not facts.exact:
        yield f"Of the rankings that were kept, the last before {facts.since} is that of {facts.then.at}."


def _on_the_rank(facts: Explanation) -> str:
    name = named(facts.item, facts.title)
    now = facts.now.rank
    is_now = f"is at rank {now:,}" if now else "is hidden" if facts.hidden else "is not ranked"
    if not facts.then:
        return f"{name} {is_now} on {facts.board}."
    then = facts.then.rank
    if then and now and then != now:
        return f"{name} {'fell' if now > then else 'rose'} from rank {then:,} to {now:,} on {facts.board}."
    if then and now:
        return f"{name} is at rank {now:,} on {facts.board}, as it was then."
    if then:
        return f"{name} was at rank {then:,} on {facts.board}, and now {is_now}."
    if facts.below:
        return f"{name} {is_now} on {facts.board}. It was not in the first {facts.below:,} then, and no more are kept."
    return f"{name} {is_now} on {facts.board}. It was not ranked then."


def _on_its_ratings(facts: Explanation) -> Iterator[str]:
    gained = facts.gained
    then = facts.then
    now = facts.now
    if gained.mean is None:
        yield f"It has gained no ratings since {facts.since}."
    else:
        ratings = _counted(gained.ratings, "rating")
        yield f"It has gained {ratings} since {facts.since}, with a mean of {gained.mean:.2f}."
    if not (then and then.rank):
        return
    if now.ratings is not None and now.mean is not None and (then.ratings, then.mean) != (now.ratings, now.mean):
        before = f"{_counted(then.ratings or 0, 'rating')} with a mean of {then.mean:.2f}"
        yield f"It had {before}, and has {now.ratings:,} with a mean of {now.mean:.2f}."
        if gained.mean is None:
            yield "So older ratings were added, retracted or excluded, or have aged."
    elif facts.own_change is False and now.rank and now.rank != then.rank:
        yield f"It {'fell' if now.rank > then.rank else 'rose'} with no change of its own: only other items changed."


def _names(rivals: Rivals) -> str:
    names = ", ".join(named(rival.item, rival.title) for rival in rivals.items[:NAMED])
    return names + (f" and {rivals.total - NAMED:,} more" if rivals.total > NAMED else "")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
