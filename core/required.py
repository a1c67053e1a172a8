"""How many ratings are enough: the c/ε law of Liu et al. (2017), section 4."""

import math
from fractions import Fraction

PAPER_C = 2.021  # fitted on five levels


def required_ratings(epsilon: float, c: float = PAPER_C) -> int:
    """The fewest ratings m for which the expected KL error, c/m, is at most `epsilon`.

    >>> required_ratings(epsilon=0.005, c=2.021)
    405
    >>> required_ratings(epsilon=0.3, c=2.1)  # 2.1 / 0.3 is 7.000000000000001 in floats
    7
    """
    for name, value in (("epsilon", epsilon), ("c", c)):
        if not 0 < value < math.inf:
            raise ValueError(f"{name} must be a positive, finite number, not {value}")
    return math.ceil(_as_written(c) / _as_written(epsilon))


def default_c(levels: int) -> float:
    """The paper's c carried to another scale: m·E[KL] tends to (levels − 1)/2.

    >>> default_c(5), default_c(10)
    (2.021, 4.54725)
    """
    return float(_as_written(PAPER_C) * (levels - 1) / 4)


def _as_written(number: float) -> Fraction:
    return Fraction(str(number))
