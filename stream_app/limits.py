"""Stated limits, set above real use. Input past one is refused at once."""

RECORD_BYTES = 512 * 1024
WHOLE_RECORD_BYTES = 2**20  # with its key and headers, once decompressed
NESTING = 64
ID_BYTES = 512  # of an item, user, event id or board name, as UTF-8
BOARDS = 10_000
BOARD_TEMPLATES = 16
BOARDS_A_RECORD = 100  # that its lists may fill in
TITLE_LENGTH = 200  # characters; a longer one is cut
CATALOG_VALUE_BYTES = 1024  # a longer field of a product is stored only if a setting names it
LEVELS = 101
DEPTH = 5_000
ANNOUNCED_ROWS = 1_000  # of a worker's n, so that an event fits a broker's default megabyte
SHARDS = 64
FUTURE_SECONDS = 24 * 3600  # how far a `ts` may lie past its record's own timestamp
BLEND_TRIALS = 16
VERSIONS = 100  # that are kept of one user for one item: reviews, trials and their retractions
