"""How much of the true top 10 each ranking finds, and what asking for more ratings buys.

    python -m benchmarks.confidence [BOOKS_CSV]

Each seed draws 1,000 books of goodbooks-10k (Zygmunt Zając, CC BY-SA 4.0). Their full histograms are the truth, and
each starts with a log-normal number of ratings drawn from its own.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.parallel import on_all_cores
from benchmarks.timing import report
from core import Board, required_ratings, top_k_probabilities
from core.confidence import confidence
from core.plan import allocate

STARS = np.arange(1, 6)
K, BOOKS, ROUNDS = 10, 1000, 18
SCORE_GOAL = 0.38  # of the true top k
RANKING_SEEDS, PLAN_SEEDS = range(1000, 2000), range(1000, 1100)  # all tuning was on seeds below 1000


class Market:
    def __init__(self, books, seed):
        self.rng = np.random.default_rng(seed)
        chosen = self.rng.choice(books, BOOKS, replace=False)
        self.truth = chosen / chosen.sum(axis=1, keepdims=True)
        self.counts = self.rate(np.ceil(self.rng.lognormal(3, 1.3, BOOKS)).astype(int))

    def rate(self, asks):
        return self.rng.multinomial(asks, self.truth)

    def found(self, scores, counts):
        """The share of the true top k among the k highest scores. Ties go as they do on a board."""
        chosen = np.lexsort((counts.sum(axis=1), mean(counts), scores))[-K:]
        return np.isin(chosen, np.argsort(self.truth @ STARS)[-K:]).mean()

    def found_with_confidence(self, counts):
        return self.found(confidence(counts, K).probability, counts)


def mean(counts):
    """On a scale from 1 to the number of levels."""
    return counts @ np.arange(1, counts.shape[1] + 1) / counts.sum(axis=1)


def bayesian_average(counts, weight):
    return mean(counts + weight * counts.sum(axis=0) / counts.sum())


def score(counts):
    board = Board(STARS.tolist(), k=K, min_ratings=1, model="score")
    board.update(np.arange(len(counts)), counts)
    return board.scores()


def miller_bound(counts):
    """Evan Miller's lower bound for star ratings: one imagined rating a level, less 1.65 standard deviations."""
    padded = counts + 1
    variance = padded @ STARS**2 / padded.sum(axis=1) - mean(padded) ** 2
    return mean(padded) - 1.65 * np.sqrt(variance / (padded.sum(axis=1) + 1))


def pundit(counts):
    scores, ranked = np.full(len(counts), -1.0), counts.sum(axis=1) >= required_ratings(0.05)
    scores[ranked] = top_k_probabilities(counts[ranked], K)
    return scores


def rankings(market):
    counts = market.counts
    probability = confidence(counts, K).probability
    scores = {
        "Plain mean": mean(counts),
        "Evan Miller's lower bound": miller_bound(counts),
        "Pundit, 41 ratings or more": pundit(counts),
        "Bayesian average, weight the mean count": bayesian_average(counts, counts.sum(axis=1).mean()),
        **{f"Bayesian average, weight {weight}": bayesian_average(counts, weight) for weight in (5, 10, 20)},
        "Score model": score(counts),
        "Confidence model": probability,
    }
    found = {name: market.found(merit, counts) for name, merit in scores.items()}
    return found | {"What the confidence model claimed": np.sort(probability)[-K:].mean()}


def plans(market):
    """For each way of asking: the ratings spent, and the share found by the confidence model afterwards."""
    results = {}
    for epsilon in (0.05, 0.005):
        asks = np.maximum(required_ratings(epsilon) - market.counts.sum(axis=1), 0)
        results[f"All up to c/ε, ε = {epsilon}"] = market.counts + market.rate(asks)
    whole = asks.sum()
    for name, budget, rounds in (
        (f"`plan`, a fortieth, in {ROUNDS // 2} rounds", whole // 40, ROUNDS // 2),
        (f"`plan`, a twentieth, in {ROUNDS} rounds", whole // 20, ROUNDS),
        ("`plan`, a twentieth, in 3 rounds", whole // 20, 3),
        ("`plan`, a twentieth, all at once", whole // 20, 1),
    ):
        counts = market.counts
        for _ in range(rounds):
            counts = counts + market.rate(allocate(confidence(counts, K), int(budget // rounds)))
        results[name] = counts
    return {
        name: (counts.sum() - market.counts.sum(), market.found_with_confidence(counts))
        for name, counts in results.items()
    }


def on_market(measure, books, seed):
    return measure(Market(books, seed))


def over_seeds(measure, books, seeds):
    markets = on_all_cores(partial(on_market, measure, books), seeds)
    return {name: np.array([results[name] for results in markets]) for name in markets[0]}


def share(values):
    return f"{values.mean():.1%} ± {100 * values.std(ddof=1) / np.sqrt(len(values)):.1f}"


def main(path):
    books = pl.read_csv(path, columns=[f"ratings_{stars}" for stars in STARS]).to_numpy()
    print(f"| Ranking, {len(RANKING_SEEDS):,} seeds | True top {K} found ± standard error |\n|---|---|")
    found = over_seeds(rankings, books, RANKING_SEEDS)
    for name, shares in found.items():
        report(name, share(shares))
    if found["Score model"].mean() < SCORE_GOAL:
        sys.exit(f"The score finds less than {SCORE_GOAL:.0%} of the true top {K}.")
    print(f"\n| Asking, {len(PLAN_SEEDS)} seeds | Ratings spent | True top {K} found ± standard error |\n|---|---|---|")
    for name, results in over_seeds(plans, books, PLAN_SEEDS).items():
        report(name, f"{results[:, 0].mean():,.0f}", share(results[:, 1]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("books", nargs="?", type=Path, default=Path("../shared/data/goodbooks-10k/books.csv"))
    if not (path := parser.parse_args().books).is_file():
        parser.error(f"{path} is not there. Give the path of goodbooks-10k's books.csv.")
    main(path)
