"""Commands for human uncertainty, after Jasberg and Sizov (2017)."""

from collections import Counter
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Annotated

from stream_app.cli.file_options import FileOptions, Files
from stream_app.cli.options import Config, Json, RankingOptions, Scale, grouped
from stream_app.cli.paper import Plot, Seed
from stream_app.cli.parameters import Argument, Option
from stream_app.errors import BadInput
from stream_app.output import note, print_json, print_table, progress, say
from stream_app.studies.plots import check_plot

if TYPE_CHECKING:
    from core.arrays import Flags, Floats
    from stream_app.studies.agreement import Agreement, Tallies
    from stream_app.studies.evaluate import Evaluation
    from stream_app.studies.noise import KindNoise, Noise
    from stream_app.studies.pairs import Pairs

MOST_SYSTEMS = 100
ROWS = 5


@grouped
def noise(
    files: Files,
    reading: FileOptions,
    scale: Scale = None,
    precision: Annotated[float | None, Option(help="Show the trials needed to know μ and σ to ± this.")] = None,
    seed: Seed = 0,
    plot: Plot = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Measure how much people disagree with themselves, from re-ratings or confidence ratings."""
    from stream_app.studies.noise import measure_noise

    check_plot(plot)
    _check_size("--precision", precision)
    pairs = _read_pairs(files, reading, RankingOptions(config, scale))
    with progress("Measuring"):
        report = measure_noise(pairs, precision, seed)
    if plot:
        from stream_app.studies.plots.uncertainty import plot_noise

        plot_noise(report, plot)
    (print_json if json else _print_noise)(report)


@grouped
def evaluate(
    file: Annotated[Path, Argument(metavar="FILE", help="The ratings. For several files, give a glob in quotes.")],
    reading: FileOptions,
    predictions: Annotated[
        list[Path] | None, Argument(metavar="PREDICTIONS", help="A file of user,item,prediction for each system.")
    ] = None,
    sigma: Annotated[float | None, Option(help="The noise of pairs that are rated once.")] = None,
    common: Annotated[bool, Option("--common", help="Score only the pairs that every system predicts.")] = False,
    trial_predictors: Annotated[
        int | None, Option(metavar="N", min=2, help="Add the mean and each trial as systems, on pairs with N or more.")
    ] = None,
    scale: Scale = None,
    seed: Seed = 0,
    plot: Plot = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Find which recommender is really better, given that people do not repeat their own ratings."""
    from stream_app.studies.evaluate import evaluate
    from stream_app.studies.predictions import shared_pairs

    check_plot(plot)
    _check_size("--sigma", sigma)
    if not predictions and not trial_predictors:
        raise BadInput("Give a file of user,item,prediction for each recommender, or pass --trial-predictors.")
    if len(predictions or ()) > MOST_SYSTEMS:
        raise BadInput(f"Give at most {MOST_SYSTEMS} prediction files.")
    options = RankingOptions(config, scale)
    pairs = _read_pairs([file], reading, options)
    systems = _read_systems(pairs, predictions or [], trial_predictors, reading, options)
    scored = shared_pairs(pairs, systems, allow_gaps=common)
    systems = {name: predicted[scored] for name, predicted in systems.items()}
    report, curves = evaluate(pairs, scored, systems, sigma=sigma, seed=seed)
    _note_what_was_scored(pairs, scored, sigma)
    if plot:
        from stream_app.studies.plots.uncertainty import plot_evaluation

        plot_evaluation(curves, plot)
    (print_json if json else _print_evaluation)(report)


def _check_size(option: str, value: float | None) -> None:
    if value is not None and not 1e-6 <= value <= 1e6:
        raise BadInput(f"{option} must lie between 0.000001 and 1,000,000, in the scale's units.")


def _read_pairs(files: list[Path], reading: FileOptions, options: RankingOptions) -> Pairs:
    from stream_app.cli.reading import read_trials
    from stream_app.studies.pairs import Pairs

    settings = options.settings()
    return Pairs(read_trials(files, settings, reading), settings.scale.values)


def _read_systems(
    pairs: Pairs, paths: list[Path], min_trials: int | None, reading: FileOptions, options: RankingOptions
) -> dict[str, Floats]:
    from stream_app.cli.reading import read_predictions
    from stream_app.studies.predictions import lined_up, trial_predictors

    systems = trial_predictors(pairs, min_trials) if min_trials else {}
    name, uses = Counter([*systems, *(path.stem for path in paths)]).most_common(1)[0]
    if uses > 1:
        raise BadInput(f"{uses} systems would be named {name}, as a name is its file's stem. Rename a file.")
    for path in paths:
        systems[path.stem], unrated = lined_up(pairs, str(path), read_predictions(path, options.settings(), reading))
        if unrated:
            note(f"{path}: left out {unrated:,} predictions for pairs with no rating.")
    return systems


def _note_what_was_scored(pairs: Pairs, scored: Flags, sigma: float | None) -> None:
    if not scored.all():
        note(f"Scored {scored.sum():,} of the {len(pairs):,} rated pairs: the others lack predictions.")
    once = (scored & pairs.rated_once).sum()
    if once and sigma is None:
        source = pairs.kinds[0].covers.sum()
        note(f"{once:,} pairs are rated once, and take the σ pooled over {source:,} others. --sigma sets it.")
    elif not once and sigma is not None:
        note("--sigma was not used: it is for pairs that are rated once, and there are none.")


def _print_noise(report: Noise) -> None:
    for kind in report.kinds:
        _print_kind(kind)
    if report.agreement:
        _print_agreement(report.agreement)
    if report.rated_once:
        say(f"Left out: {report.rated_once:,} pairs that are rated once. --json lists every other pair, user and item.")
        say()
    _print_verdict(report.verdict)


def _print_kind(kind: KindNoise) -> None:
    say(f"From {kind.kind}: {kind.pairs:,} pairs of {len(kind.users):,} users and {len(kind.items):,} items")
    say(f"σ = {kind.sigma:.3f}. {kind.unanimous:,} pairs are unanimous.")
    if laws := kind.laws:
        say(
            f"The others' σ as a Gaussian: {laws.gaussian_mean:.2f} ± {laws.gaussian_sd:.2f}. "
            f"As a power law: exponent {laws.power_law_exponent:.2f}. Better fit: {laws.better}."
        )
    say()
    shares = (("Pairs", kind.pair_categories), ("Users, at most", kind.user_categories))
    rows = [(name, *(f"{share:.0%}" for share in own)) for name, own in shares]
    print_table(["Levels used for one item", "One", "Two", "More"], rows, left=["Levels used for one item"])
    for title, owners in (("Noisiest users", kind.users), ("Noisiest items", kind.items)):
        say()
        rows = [(o.name, f"{o.pairs:,}", f"{o.sigma:.2f}", o.laws.better if o.laws else "") for o in owners[:ROWS]]
        print_table([title, "Pairs", "σ", "Better fit"], rows, left=[title, "Better fit"])
    say()
    rows = [(f"±{need.precision:g}", f"{need.for_mu:,}", f"{need.for_sigma:,}") for need in kind.trials_needed]
    print_table(["To know a pair to", "Trials for μ", "Trials for σ"], rows)
    say()


def _print_agreement(agreement: Agreement) -> None:
    def row(name: str, tallies: Tallies) -> list[str]:
        return [name, *(f"{tally.rejected:,} of {tally.tested:,}" for tally in tallies.values())]

    say(f"Re-ratings against confidence, on the {agreement.pairs:,} pairs that have both")
    say()
    by_item = sorted(agreement.ratings_by_item.items(), key=lambda entry: -entry[1]["ks"].tested)[:ROWS]
    rows = [row("All pairs", agreement.ratings), *(row(f"  item {item}", tallies) for item, tallies in by_item)]
    rows += [row("Item-specific noise", agreement.items.tests), row("User-specific noise", agreement.users.tests)]
    print_table(["Differ at 5%", "KS", "Welch", "Levene"], rows, left=["Differ at 5%"])
    say()
    for name, gain in (("μ", agreement.mu), ("σ", agreement.sigma)):
        say(f"Confidence gives {name} a shorter interval in {gain.share_positive:.0%}; Δ = {gain.mean:+.2f}.")
    say()
    noises = (("Items", agreement.items), ("Users", agreement.users))
    rows = [[name, *(f"{delta:+.3f}" for delta in own.delta_q[1::4])] for name, own in noises]
    print_table(["δq (above 0: confidence wins)", *(f"q={q}" for q in agreement.percentiles[1::4])], rows)
    say()


def _print_evaluation(report: Evaluation) -> None:
    say(f"RMSE over {report.scored:,} user-item pairs, if the same people were asked again")
    say()
    rows = [
        (
            s.name,
            *(
                f"{x:.4f}"
                for x in (s.rmse_mean, s.rmse_sd, s.best_case.rmse_mean, s.worst_case.rmse_mean, s.rmse_observed)
            ),
        )
        for s in report.systems
    ]
    print_table(["System", "Mean", "SD", "Best case", "Worst case", "Observed"], rows, left=["System"])
    if report.pairs:
        say()
        rows = [(o.better, o.worse, _chance(o.error_paired), _chance(o.error_independent)) for o in report.pairs]
        print_table(["Better", "Worse", "Error, paired", "Error, independent"], rows, left=["Better", "Worse"])
    _print_kinds_tests(report)
    barrier = report.magic_barrier
    paired, independent = (
        "(too few pairs)" if p is None else f"{p:.1%}"
        for p in (barrier.distortion_paired, barrier.distortion_independent)
    )
    say()
    say(f"Magic barrier: {barrier.rmse_mean:.4f} ± {barrier.rmse_sd:.4f}, the optimal predictor's RMSE.")
    say(f"Distortion that tells a copy from it at 5%: paired {paired}, independent {independent}.")
    say(f"Trials a pair before the first system's best and worst cases overlap by 90%: {report.trials_to_locate:,}.")
    say()
    _print_verdict(report.verdict)


def _print_kinds_tests(report: Evaluation) -> None:
    rows = [
        (
            system.name,
            *(f"{spread.rmse_mean:.4f}" for spread in (test.re_rating, test.confidence)),
            *(f"{rate:.0%}" for rate in test.rejection_rates.values()),
            "yes" if test.differ else "not shown",
        )
        for system in report.systems
        if (test := system.kinds)
    ]
    if rows:
        say()
        headers = ["System", "By re-ratings", "By confidence", "h KS", "h Welch", "h Levene", "Differ"]
        print_table(headers, rows, left=["System", "Differ"])


def _chance(probability: float) -> str:
    return "<0.1%" if probability < 0.001 else f"{probability:.1%}"


def _print_verdict(verdict: str) -> None:
    for line in wrap(f"Verdict: {verdict}", 100, break_on_hyphens=False):
        say(line)
