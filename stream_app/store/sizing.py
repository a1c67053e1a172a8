"""How much Redis memory a topic needs."""


def estimate_bytes(*, ratings: int, named: int, items: int, id_bytes: float) -> int:
    """For whole ratings on one board, with item ids of that mean length and every item short of ratings.

    `named` of the ratings are rows or have a review id.
    """
    return round(ratings * (45 + id_bytes) + named * (64 + id_bytes) + items * (230 + 4 * id_bytes))


def estimate_catalog_bytes(*, products: int, id_bytes: int, text_bytes: int, rows: int) -> int:
    """The bytes are those of all ids, and of all records and titles. A product has a row on each of its boards."""
    return products * 300 + 6 * id_bytes + text_bytes + rows * 30
