"""Gathers an item's history, and the explanation of its rank, from Redis."""

import numpy as np
from msgspec.structs import replace

from core.arrays import ratings_in
from stream_app.store.alerts import read_alerts
from stream_app.store.counts import named_boards
from stream_app.store.listing import Listing
from stream_app.store.rank_history import PastRanking, past_row, ranking_at
from stream_app.store.ratings.encoding import NO_TIME
from stream_app.store.ratings.timed import TimedRatings
from stream_app.store.reader import Reader
from stream_app.store.standings import standings
from stream_app.trust.alerts import SECOND, iso, titled
from stream_app.trust.explanation import Explanation, Gained, Place, Rival, Rivals, sentences
from stream_app.trust.families import family_ratings
from stream_app.trust.history import ItemHistory, counts_of, history_of

RIVALS = 20  # that are listed


def item_history(reader: Reader, item: str) -> ItemHistory | None:
    """None if the item has no title and no rating that counts, and is on no board."""
    if not (layout := reader.layout()):
        return None
    ratings = _ratings(reader, item, NO_TIME)
    (title,) = reader.titles([item])
    if not (title or len(ratings) or standings(reader.redis, reader.boards(), item).boards):
        return None
    return history_of(item, title, list(layout.scale), ratings)


def board_to_explain(reader: Reader, item: str) -> str:
    """The first fixed board if that has the item or none does, or else the first that has it."""
    fixed = next(iter(reader.redis.settings.input.fixed_boards), "all")
    if reader.snapshot(fixed) and reader.item(fixed, item):  # an item has totals even where no board shows them
        return fixed
    return next((on.board for on in standings(reader.redis, reader.boards(), item).boards), fixed)


def explain(reader: Reader, listing: Listing, item: str, since: float) -> Explanation | None:
    """None if the board neither has the item nor had it then."""
    board = listing.snapshot.board
    past = ranking_at(reader.redis, board, since, item)
    then = past and _place_then(past, item)
    now = _place_now(listing, item)
    hidden = now.ratings is None and bool((status := reader.item(board, item)) and status.hidden)
    if now.ratings is None and not hidden and not (then and then.rank):
        return None
    gained = _gained(reader, listing, item, since)
    own_change = None
    if gained.mean is not None:
        own_change = True
    elif then and then.rank and now.ratings is not None:
        own_change = (then.ratings, then.mean) != (now.ratings, now.mean)
    passed_by = passed = None
    if past and then and then.rank and now.rank:
        passed_by, passed = _rivals(reader, listing, past, then.rank, now.rank)
    alerts = [alert for alert in read_alerts(reader.redis) if alert.item == item and alert.end > since]
    facts = Explanation(
        item=item,
        title=reader.titles([item])[0],
        board=board,
        since=iso(since),
        now=now,
        then=then,
        history_reaches=bool(past and past.at <= since),
        exact=bool(past and past.exact),
        below=len(past.rows) if past and past.more and not (then and then.rank) else None,
        hidden=hidden,
        gained=gained,
        own_change=own_change,
        passed_by=passed_by,
        passed=passed,
        alerts=titled(reader, alerts),
    )
    return replace(facts, summary=list(sentences(facts)))


def _place_then(past: PastRanking, item: str) -> Place:
    places = (
        Place(iso(past.at), rank, row.ratings, row.mean) for rank, row in enumerate(past.rows, 1) if row.item == item
    )
    return next(places, Place(iso(past.at)))


def _place_now(listing: Listing, item: str) -> Place:
    if not (found := listing.lookup([item])[0]):
        return Place(listing.snapshot.at)
    mean = None if found.mean is None else past_row(item, found.ratings, found.mean).mean
    return Place(listing.snapshot.at, found.rank, found.ratings, mean)


def _gained(reader: Reader, listing: Listing, item: str, since: float) -> Gained:
    board = listing.snapshot.board
    ratings = _ratings(reader, item, round(since * SECOND))
    if board in named_boards(reader.redis):
        ratings = ratings.where(np.array([board in boards for boards in ratings.boards], bool)[ratings.vote])
    counts = counts_of(ratings)
    mean = round(float(np.average(listing.snapshot.scale, weights=counts)), 6) if any(counts) else None
    return Gained(int(ratings_in(np.array([counts], np.float64))[0]), mean, counts)


def _rivals(reader: Reader, listing: Listing, past: PastRanking, then: int, now: int) -> tuple[Rivals, Rivals]:
    """Those that are ahead of the item now and were not then, and the other way round."""
    ranks_then = {row.item: rank for rank, row in enumerate(past.rows, 1)}
    were_ahead = list(ranks_then)[: then - 1]
    ranks = {found.item: found.rank for found in listing.lookup(were_ahead) if found}
    passed = [item for item in were_ahead if (ranks.get(item) or now) >= now]
    ahead = listing.rows(0, min(now - 1, then + RIVALS))
    ranks |= {row.item: row.rank for row in ahead}
    passers = [row.item for row in ahead if ranks_then.get(row.item, then) >= then]

    def listed(items: list[str]) -> list[Rival]:
        titled = zip(items, reader.titles(items[:RIVALS]), strict=False)
        return [Rival(item, title, ranks.get(item), ranks_then.get(item)) for item, title in titled]

    return Rivals(now - then + len(passed), listed(passers)), Rivals(len(passed), listed(passed))


def _ratings(reader: Reader, item: str, since: int) -> TimedRatings:
    layout = reader.layout()
    assert layout
    return family_ratings(reader.redis, layout, [item], since)
