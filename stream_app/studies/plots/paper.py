"""Figures 1 to 3 of Liu et al. (2017)."""

from pathlib import Path

import numpy as np

from stream_app.studies.calibrate import Calibration
from stream_app.studies.compare import Comparison
from stream_app.studies.plots import log_scale, panels


def plot_comparison(report: Comparison, path: Path) -> None:
    pundit, mean = report.methods[:2]
    samples = [run.samples for run in report.monte_carlo]
    with panels(path, 1, 2) as (time, distance):
        time.plot(samples, [run.seconds * 1000 for run in report.monte_carlo], "o-", label="Monte Carlo")
        time.axhline(pundit.seconds * 1000, color="C2", linestyle="--", label="Pundit (exact)")
        time.set(title=f"Time for {report.items:,} items", xlabel="samples", ylabel="milliseconds")
        log_scale(time, x=True, y=True)
        time.legend()
        distance.plot(samples, [run.footrule for run in report.monte_carlo], "o-", label="Monte Carlo")
        distance.axhline(mean.footrule[report.n], color="C1", linestyle="--", label="Mean score")
        distance.set(title=f"Distance from Pundit's first {report.n}", xlabel="samples", ylabel="normalised F*")
        distance.set_ylim(-0.02, 1.02)
        log_scale(distance, x=True)
        distance.legend()


def plot_calibration(report: Calibration, path: Path) -> None:
    with panels(path, 1, 3) as (law, check, lists):
        sizes = [point.ratings for point in report.curve]
        smooth = np.geomspace(sizes[0], sizes[-1], 200)
        law.plot(smooth, report.c / smooth, label=f"{report.c:g} / m")
        law.plot(sizes, [point.error for point in report.curve], "o", label=f"exact mean of {report.items:,} items")
        law.set(title="Error against ratings", xlabel="ratings, m", ylabel="expected KL divergence", ylim=(0, None))
        law.legend()

        for index, target in enumerate(report.targets):
            colour, points = f"C{index}", target.subsamples
            style, label = "-" if points else ":", f"m = {target.required:,}"
            check.axhline(target.predicted_error, color=colour, linewidth=1, linestyle=style, label=label)
            check.plot([point.ratings for point in points], [point.error for point in points], ".", color=colour)
        check.set(title="Predicted (lines) and subsampled (dots)", xlabel="an item's ratings", ylabel="KL divergence")
        log_scale(check, x=True, y=True)
        check.legend(loc="upper left", bbox_to_anchor=(1, 1))

        required, error, se = np.array([(t.required, t.list_error, t.list_error_se) for t in report.targets]).T
        lists.errorbar(required, error, 2 * se, fmt="o-", capsize=3)
        lists.set(title=f"Error in the first {report.n}", xlabel="ratings an item", ylabel="expected normalised F*")
        lists.set_ylim(-0.02, 1.02)
        log_scale(lists, x=True)
