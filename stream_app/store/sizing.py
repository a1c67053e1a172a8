"""How much Redis memory a topic needs."""


def estimate_bytes(*, ratings: int, items: int, id_bytes: float, rows: bool) -> int:
    """For whole ratings on one board, with item ids of that mean length and every item short of ratings."""
    buckets = min(ratings, 2**18)
    return round(ratings * (30 + 1.1 * id_bytes + 50 * rows) + buckets * 90 + items * (200 + 3 * id_bytes))
