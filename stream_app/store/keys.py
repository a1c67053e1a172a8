"""Every Redis key. A hash tag keeps the keys that one script touches in one cluster slot."""

from zlib import crc32

SLICES = 64  # of all shards together; see batch.py. Part of the stored format.


class ControlKeys:
    """What the ranker writes, and what workers share. The first five are public."""

    def __init__(self, namespace: str) -> None:
        self.prefix = prefix = f"{{{namespace}}}:"
        self.boards = prefix + "boards"
        self.top = prefix + "top:"
        self.rank = prefix + "rank:"
        self.needs = prefix + "needs:"
        self.plan = prefix + "plan:"
        self.asked = prefix + "asked:"  # hash: item to "seconds:missing:required" of its last request
        self.announced = prefix + "announced"  # hash: board to the ids last announced
        self.versions = prefix + "versions"  # hash: board to its snapshot's version
        self.recent = prefix + "recent"  # stream: the latest ranking changes, for dashboards
        self.outbox = prefix + "outbox"  # stream: events that Kafka does not have yet
        self.ledger = prefix + "ledger"  # hash: last write, last version, outbox depth, whether to restate
        self.lease = prefix + "lease"  # hash that expires: the ranker's token and heartbeat
        self.layout = prefix + "layout"  # string: the settings that the stored data depends on
        self.admitted = prefix + "admitted"  # set: boards counted towards the limit
        self.refused = prefix + "refused"  # set: boards past the limit, up to as many again
        self.resent = prefix + "resent"  # set: origins of the dead letters that were sent again
        self.provisional = prefix + "provisional"  # set: dead letters written while their offsets stayed
        self.ratings_topic = prefix + "ratings-topic"  # string: the topic that the namespace belongs to
        self.bookmarks = prefix + "bookmarks"  # hash: "topic:partition" to what recognises its log
        self.caught_up = prefix + "caught-up"  # hash: "topic:partition" to when it was last read to its end
        self.expiring = prefix + "expiring"  # string: JSON of a warning for each input topic that expires records
        self.workers = prefix + "workers"  # hash: heartbeats


class ShardKeys:
    """What ingest writes, for the items of one shard. `counts` is public."""

    def __init__(self, namespace: str, shard: int) -> None:
        self.prefix = prefix = f"{{{namespace}:{shard}}}:"
        self.counts = prefix + "counts:"
        self.bucket = prefix + "r:"  # hashes: the ratings, as encoding.py lays them out
        self.owners = prefix + "owners:"  # strings: which rows each user has had, as encoding.py lays them out
        self.anonymous = prefix + "anonymous"  # hash: item and vote to how many had no user or id
        self.erased = prefix + "erased"  # hash: a user's digest to "done", or to the cursor of an erasure under way
        self.visibility = prefix + "visibility"  # hash: item to the newest hide or show
        self.announced = prefix + "announced:"  # set: items on the board without a rating
        self.gone = prefix + "gone:"  # set: items that may once have been on the board
        self.boards = prefix + "boards"  # set
        self.offsets = prefix + "offsets"  # hash: "topic:partition" to the next offset
        self.ahead = prefix + "ahead"  # hash: the same for each slice, separated by commas, while they differ
        self.marks = prefix + "marks"  # hash: "topic:partition" to the latest mark of an open chain; see row_batch.py
        self.tallies = prefix + "tallies"  # hash, on shard 0: records by what became of them
        self.feed = prefix + "feed"  # stream: changed histograms, for the ranker
        self.feed_head = prefix + "feed-head"  # string: the id of the feed's last entry
        self.hold = prefix + "hold"  # hash that expires: the offsets that ingest may not pass


def slices_a_shard(shards: int) -> int:
    return max(SLICES // shards, 1)


def shard_of(item: bytes, shards: int) -> int:
    return crc32(item) % shards
