"""How much Redis memory a topic needs."""


def estimate_bytes(*, ratings: int, named: int, items: int, id_bytes: float) -> int:
    """For whole ratings on one board, with item ids of that mean length and every item short of ratings.

    `named` of the ratings are rows or have a review id.
    """
    return round(ratings * (45 + id_bytes) + named * (64 + id_bytes) + items * (230 + 4 * id_bytes))
