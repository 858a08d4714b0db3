"""Price motor policies, so that a worse bonus-malus level or more power never costs less.

The policies are simulated, so the true premium is known. One tariff is frequency times severity,
and the other a single Tweedie model of the cost.

    python docs/examples/insurance.py    # needs pandas
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

import monoboost as mb

FACTORS = ["age", "bonus_malus", "power", "area"]
AREAS = {"city": 1.3, "town": 1.0, "country": 0.8}
PARAMS = mb.Params(
    monotone={"bonus_malus": +1, "power": +1},
    edges={"age": [21, 25, 30, 40, 50, 60, 70]},
    interactions=2,
    max_depth=3,
    n_estimators=1000,
    early_stopping_rounds=30,
    validation_fraction=0.2,
)

Tariff = Callable[[pd.DataFrame], np.ndarray]


def simulate(count: int, seed: int) -> pd.DataFrame:
    """Return made-up policies, with their claims, their cost and their true yearly premium."""
    rng = np.random.default_rng(seed)
    book = pd.DataFrame(
        {
            "age": rng.integers(18, 85, count),
            "bonus_malus": rng.geometric(0.25, count).clip(max=22) - 1,
            "power": rng.gamma(8, 9, count).round(),
            "area": rng.choice(list(AREAS), count),
            "years": rng.uniform(0.05, 1.6, count).clip(max=1),
        }
    )
    young = np.exp(-(book.age - 18) / 8)
    frequency = (
        0.07 * book.area.map(AREAS) * np.exp(0.09 * book.bonus_malus + young * book.power / 80)
    )
    severity = 900 + 8 * book.power
    claims = rng.poisson(frequency * book.years)
    return book.assign(claims=claims, cost=rng.gamma(claims, severity), truth=frequency * severity)


def frequency_times_severity(book: pd.DataFrame) -> Tariff:
    """Fit the claims per year and the cost per claim, and price with their product."""
    params = replace(PARAMS, loss="poisson")
    frequency = mb.train(book[[*FACTORS, "years"]], book.claims, params, exposure="years")
    params = replace(PARAMS, loss="gamma")
    # Policies without a claim have no exposure here, so they are dropped.
    severity = mb.train(book[[*FACTORS, "claims"]], book.cost, params, exposure="claims")

    def premium(quotes: pd.DataFrame) -> np.ndarray:
        claims_per_year = frequency.predict(quotes, exposure=1)
        cost_per_claim = severity.predict(quotes, exposure=1)
        return claims_per_year * cost_per_claim

    return premium


def tweedie(book: pd.DataFrame) -> Tariff:
    """Fit the cost per year directly."""
    params = replace(PARAMS, loss=mb.Tweedie(1.5))
    model = mb.train(book[[*FACTORS, "years"]], book.cost, params, exposure="years")
    expected = model.predict(book).sum()
    print(f"Paid {book.cost.sum():,.0f}; the Tweedie model expects {expected:,.0f}")
    return lambda quotes: model.predict(quotes, exposure=1)


def main() -> None:
    book = simulate(150_000, seed=0)
    quotes = simulate(20_000, seed=1)
    flat = book.cost.sum() / book.years.sum()
    print(f"One price for all: off the true premium by {abs(flat / quotes.truth - 1).mean():.1%}")
    for fit in (frequency_times_severity, tweedie):
        tariff = fit(book)
        premiums = tariff(quotes)
        cheaper = tariff(quotes.assign(bonus_malus=quotes.bonus_malus + 1)) < premiums
        error = abs(premiums / quotes.truth - 1).mean()
        print(f"{fit.__name__}: off the true premium by {error:.1%}")
        print(f"  With one more level of malus, {cheaper.sum()} of them get cheaper")


if __name__ == "__main__":
    main()
