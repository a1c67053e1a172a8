"""What to do about ratings that are off the scale. A hint must lead to the right result, so it goes by all of them."""

import math
from collections import Counter
from contextlib import suppress

from stream_app.settings import Scale

USUAL_SCALES = [
    *(Scale(0, 1), Scale(1, 5), Scale(0, 5), Scale(0.5, 5, 0.5), Scale(0, 5, 0.5), Scale(1, 7)),
    *(Scale(1, 10), Scale(0, 10), Scale(0, 10, 0.5), Scale(0, 100)),
]
SKIP = "Or leave out bad rows with --skip-bad."


def are_few(bad: int, rows: int) -> bool:
    """Whether they look like slips. More of them mean a wrong option, and skipping them would skew the result."""
    return bad <= max(1, rows // 100)


def scale_hint(off_scale: Counter[float], on_scale: Counter[float], scale: Scale) -> str:
    """Both count ratings by their value.

    >>> scale_hint(Counter({4.5: 1, 0.5: 1}), Counter({4: 1, 5: 1}), Scale())
    'Of 4 ratings, the scale 1:5:1 has no place for 2. --scale 0.5:5:0.5 fits every rating.'
    """
    total = off_scale.total() + on_scale.total()
    sentences = [f"Of {total:,} ratings, the scale {scale} has no place for {off_scale.total():,}."]
    values = sorted(off_scale + on_scale)
    fitting = _fitting(values)
    only = next(iter(off_scale)) if len(off_scale) == 1 else None
    if only is not None and not scale.min < only < scale.max and float(only).is_integer():
        sentences.append(f"If {only:g} means no rating, give --unrated {only:g}.")
        sentences += [f"If it is a rating, --scale {fitting} fits every one."] * bool(fitting)
    elif fitting:
        sentences.append(f"--scale {fitting} fits every rating.")
    else:
        sentences.append(f"They run from {values[0]:g} to {values[-1]:g}. Check --rating and --scale.")
    if off_scale.total() * 100 <= total:
        sentences.append(SKIP)
    return " ".join(sentences)


def _fitting(values: list[float]) -> Scale | None:
    """The first usual scale that has them all, or else the coarsest from the least to the greatest."""
    for scale in USUAL_SCALES:
        if set(values) <= set(scale.values):
            return scale
    with suppress(ValueError):  # too many levels
        steps = [round((value - values[0]) * 1000) for value in values]
        scale = Scale(values[0], values[-1], math.gcd(*steps) / 1000)
        if set(values) <= set(scale.values):
            return scale
    return None
