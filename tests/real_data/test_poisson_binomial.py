"""The engine against reference values from the tests of SciPy and of tsakim/poibin."""

import json

import numpy as np
import pytest

from core.products import few_others
from core.spectrum import by_spectrum


@pytest.mark.parametrize("engine", [lambda chances, k: few_others(chances[None], k)[0], by_spectrum])
def test_reference_values(shared, engine):
    cases = json.loads((shared / "cases" / "poisson_binomial.json").read_text())
    assert cases
    for case in cases:
        chances = np.array([*case["p"], 0])  # the last item's others are all of the case's
        cdf = np.array([engine(chances, count + 1)[-1] for count in range(len(chances))])
        values = cdf if case["kind"] == "cdf" else np.diff(cdf, prepend=0)
        assert values[case["k"]] == pytest.approx(case["expected"], abs=case["max_abs_error_vs_exact"] + 1e-14)
