"""Figures 1 to 5 of Jasberg and Sizov (2017)."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from core.uncertainty.rmse import ALPHA
from stream_app.output import printable
from stream_app.studies.agreement import Agreement, IntervalGain, NoiseAgreement
from stream_app.studies.evaluate import Curves
from stream_app.studies.noise import KindNoise, Noise
from stream_app.studies.plots import panels

MOST_LINES = 30  # users or items in a δ_q panel
MOST_SYSTEMS = 10  # as many as there are colours


def plot_noise(report: Noise, path: Path) -> None:
    with panels(path, len(report.kinds) + (2 if report.agreement else 0), 3) as axes:
        for kind in report.kinds:
            for draw in (_categories, _laws, _owners):
                draw(axes.pop(0), kind)
        if agreement := report.agreement:
            _interval_gain(axes[0], agreement.mu, "μ")
            _interval_gain(axes[1], agreement.sigma, "σ")
            _superiority(axes[2], agreement)
            _delta_q(axes[3], agreement.percentiles, agreement.users, "user")
            _delta_q(axes[4], agreement.percentiles, agreement.items, "item")
            axes[5].remove()


def _categories(axes: Axes, kind: KindNoise) -> None:
    for shift, shares, label in ((-0.2, kind.pair_categories, "pairs"), (0.2, kind.user_categories, "users, at most")):
        axes.bar_label(axes.bar(np.arange(3) + shift, shares, 0.4, label=label), fmt="{:.0%}", fontsize=9)
    axes.set_xticks(range(3), ["one", "two", "more"])
    axes.set(title=f"Levels used for one item ({kind.kind})", ylim=(0, 1.2), yticks=np.linspace(0, 1, 5))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="upper center", ncols=2)


def _laws(axes: Axes, kind: KindNoise) -> None:
    sigmas = [fit.sigma_ml for fit in kind.fits if fit.sigma_ml > 0]
    axes.set(title=f"σ of the {len(sigmas):,} pairs that vary", xlabel="maximum-likelihood σ", ylabel="density")
    if sigmas:
        axes.hist(sigmas, bins=15, density=True, color="0.8")
    if laws := kind.laws:
        x = np.linspace(laws.power_law_minimum, max(sigmas), 200)
        z, exponent = (x - laws.gaussian_mean) / laws.gaussian_sd, laws.power_law_exponent
        axes.plot(x, np.exp(-(z**2) / 2) / (laws.gaussian_sd * np.sqrt(2 * np.pi)), label="Gaussian")
        axes.plot(x, (exponent - 1) / x[0] * (x / x[0]) ** -exponent, label="power law")
        axes.margins(y=0.2)  # room for the legend
        axes.legend(loc="upper right", ncols=2)


def _owners(axes: Axes, kind: KindNoise) -> None:
    for owners, label in ((kind.users, "users"), (kind.items, "items")):
        axes.ecdf([owner.sigma for owner in owners], label=f"{len(owners):,} {label}")
    axes.set(title="User-specific and item-specific noise", xlabel="σ", ylabel="share at or below", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right")


def _interval_gain(axes: Axes, gain: IntervalGain, parameter: str) -> None:
    axes.hist(np.round(gain.differences, 9), bins=30, color="0.7")
    axes.axvline(gain.mean, color="C3", label=f"mean {gain.mean:+.2f}")
    axes.set(title=f"Length of the interval for {parameter}", xlabel="re-rating − confidence", ylabel="pairs")
    axes.legend()


def _superiority(axes: Axes, agreement: Agreement) -> None:
    """Figure 2c: the differences that no test confirms are counted as ties, the smallest first."""
    for gain, label in ((agreement.mu, "μ"), (agreement.sigma, "σ")):
        differences = np.array(gain.differences)
        doubtful = np.array(sorted(differences[~np.array(gain.significant)], key=abs))
        level = (differences >= 0).sum() + np.append(0, np.cumsum(doubtful < 0))
        axes.plot(np.linspace(0, 1, len(level)), level / len(differences), label=label)
    axes.set(title="Pairs where confidence is at least as precise", xlabel="insignificant differences taken as ties")
    axes.set_ylim(0, 1.02)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right")


def _delta_q(axes: Axes, percentiles: list[int], noise: NoiseAgreement, owner: str) -> None:
    axes.plot(percentiles, np.transpose(list(noise.delta_q_each.values())[:MOST_LINES]), color="0.8", linewidth=0.8)
    axes.plot(percentiles, noise.delta_q, "o-", markersize=4, label=f"mean over {owner}s")
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(
        title=f"Precision of {owner}-specific noise", xlabel="percentile q", ylabel="δq (above 0: confidence wins)"
    )
    axes.legend()


def plot_evaluation(curves: Curves, path: Path) -> None:
    systems = dict(list(curves.cases.items())[:MOST_SYSTEMS])
    with panels(path, 2, 2) as (expected, distortion, best, worst):
        for case, (axes, title) in enumerate([(expected, "Expected RMSE"), (best, "Best case"), (worst, "Worst case")]):
            for cases in systems.values():
                axes.plot(cases[case].points, cases[case].density)
                axes.fill_between(cases[case].points, cases[case].density, alpha=0.15)
            axes.set(title=title, xlabel="RMSE", ylabel="density")
        expected.plot(curves.barrier.points, curves.barrier.density, "k--", linewidth=1)
        for axes in (expected, best, worst):
            axes.set_ylim(bottom=0)
        labels = [*(printable(name)[:30] for name in systems), "magic barrier"]
        expected.figure.legend(expected.lines, labels, loc="outside upper center", ncols=min(len(labels), 4))
        _distortion(distortion, curves)


def _distortion(axes: Axes, curves: Curves) -> None:
    p = np.linspace(0, 1.5 * (curves.independent.needed or 1), 300)[1:]
    axes.plot(p, curves.independent.error(p), color="0.5", label="independent")
    axes.plot(p, curves.paired.error(p), color="black", label="paired")
    axes.axhline(ALPHA, color="C3", linestyle=":", label="5%")
    axes.locator_params(nbins=6)
    axes.set(title="A distorted copy against the optimum", xlabel="distortion", ylabel="ranking error", ylim=(0, 0.52))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.legend()
