"""Every Redis key. A hash tag keeps the keys that one script touches in one cluster slot."""

from zlib import crc32

TOTALS = ""  # in place of a board's name: all ratings of every item, which each board with a fixed name shows


class ControlKeys:
    """What the ranker writes, and what workers share. The first nine are public."""

    def __init__(self, namespace: str) -> None:
        self.prefix = prefix = f"{{{namespace}}}:"
        self.boards = prefix + "boards"
        self.top = prefix + "top:"
        self.rank = prefix + "rank:"
        self.withdrawn = prefix + "withdrawn:"
        self.needs = prefix + "needs:"
        self.plan = prefix + "plan:"
        self.whole = prefix + "whole:"
        self.ranking = prefix + "ranking:"
        self.titles = prefix + "titles"
        self.variants = prefix + "variants"  # hash: a parent to a JSON list of its variants
        self.views = prefix + "views"  # set: boards whose counts the ranker derives, so that only it has them
        self.staging = prefix + "staging"  # hash: the whole ranking that is being written
        self.asked = prefix + "asked:"  # hash: item to "seconds:missing:required" of its last request
        self.announced = prefix + "announced"  # hash: board to the ids last announced
        self.versions = prefix + "versions"  # hash: board to its snapshot's version
        self.recent = prefix + "recent"  # stream: the latest ranking changes, for dashboards
        self.moves = prefix + "moves:"  # list: the board's latest changes; see recent_moves.py
        self.history = prefix + "history:"  # hash: the board's first rows over time; see rank_history.py
        self.alerts = prefix + "alerts"  # sorted set: see alerts.py
        self.outbox = prefix + "outbox"  # stream: events that Kafka does not have yet
        self.ledger = prefix + "ledger"  # hash: last write, last version, outbox depth, whether to restate
        self.lease = prefix + "lease"  # hash that expires: the ranker's token and heartbeat
        self.layout = prefix + "layout"  # string: the settings that the stored data depends on
        self.admitted = prefix + "admitted"  # set: boards counted towards the limit
        self.refused = prefix + "refused"  # set: boards past the limit, up to as many again
        self.retired = prefix + "retired"  # set: boards that no longer count towards the limit
        self.resent = prefix + "resent"  # set: origins of the dead letters that were sent again
        self.provisional = prefix + "provisional"  # set: dead letters written while their offsets stayed
        self.written = prefix + "written"  # string: changes whenever a worker has written a batch
        self.ratings_topic = prefix + "ratings-topic"  # string: the topic that the namespace belongs to
        self.bookmarks = prefix + "bookmarks"  # hash: "topic:partition" to what recognises its log
        self.caught_up = prefix + "caught-up"  # hash: "topic:partition" to when it was last read to its end
        self.expiring = prefix + "expiring"  # string: JSON of a warning for each input topic that expires records
        self.workers = prefix + "workers"  # hash: heartbeats


class ShardKeys:
    """What ingest writes, for the items of one shard. `counts` is public; lua/lib/index.lua has two more."""

    def __init__(self, namespace: str, shard: int) -> None:
        self.prefix = prefix = f"{{{namespace}:{shard}}}:"
        self.counts = prefix + "counts:"
        self.totals = self.counts + "all"
        self.private_counts = prefix + "private-counts:"  # this and the next two: see lua/lib/counts.lua
        self.board_states = prefix + "board-states"
        self.mirrors = prefix + "mirrors"
        self.reviews = prefix + "reviews"  # hash: a review to its rater and item; see lua/lib/reviews.lua
        self.retracted = prefix + "retracted"  # hash: a review to the stamp of its retraction by id alone
        self.rows = prefix + "rows"  # hash: a database row to its item; see lua/lib/rows.lua
        self.erased = prefix + "erased"  # hash: the digests of erased users
        self.exclusions = prefix + "exclusions"  # hash: the newest exclude or include; see lua/write_exclusions.lua
        self.excluded_periods = prefix + "excluded-periods"  # hash: see lua/lib/exclusions.lua
        self.format_1 = prefix + "format-1"  # string that exists if any rating came from format 1
        self.visibility = prefix + "visibility"  # hash: item to the newest hide or show
        self.announced = prefix + "announced:"  # set: items on the board without a rating
        self.gone = prefix + "gone:"  # set: items that may once have been on the board
        self.boards = prefix + "boards"  # set: those that ratings have named
        self.catalog = prefix + "catalog"  # this and the next two are on shard 0: see lua/write_products.lua
        self.catalog_keys = prefix + "catalog-keys"
        self.catalog_history = prefix + "catalog-history"
        self.offsets = prefix + "offsets"  # hash: "topic:partition" to the next offset
        self.fences = prefix + "fences"  # hash: "topic:partition" to its writer's last call; see shard_writer.py
        self.bases = prefix + "bases"  # hash: what stamps add to the offsets of a log that began anew
        self.held = prefix + "held"  # hash, on shard 0: a partition to the tallies of rejects whose offsets wait
        self.tallies = prefix + "tallies"  # hash, on shard 0: records by what became of them
        self.timeline_since = prefix + "timeline-since"  # string: the earliest time that the timeline is to have

    def stream(self, name: str) -> tuple[str, str]:
        """A stream for the ranker, and the id of its last entry; see lua/lib/feeds.lua."""
        return self.prefix + name, f"{self.prefix}{name}-head"

    def page(self, path: bytes, item: bytes) -> bytes:
        """A page of the item's ratings. The path has a digit for each split above it; see lua/lib/pages.lua."""
        return b"%sratings:%s:%s" % (self.prefix.encode(), path, item)


def shard_of(item: bytes, shards: int) -> int:
    return crc32(item) % shards
