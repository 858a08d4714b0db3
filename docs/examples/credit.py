"""Score generated loan applications: named directions, a grade, special codes and fixed age bands.

It goes on to the reasons for each decline, and a report for a validator. It needs pandas and the
`plot` extra. polars and Arrow tables work the same way.

    python docs/examples/credit.py    # writes credit-report.html
"""

from dataclasses import replace

import numpy as np
import pandas as pd

import monoboost as mb

GRADES = ["E", "D", "C", "B", "A"]  # from worst to best
NEVER_LATE, NO_RECORD = -7, -9  # a credit bureau's codes, in place of a number of months
CUT_OFF = 0.3  # the greatest probability of default that is approved
PURPOSES = {"car": -0.3, "home": -0.2, "medical": 0.2, "refinance": 0.1, "business": 0.6}


def applications(rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Return made-up applications, and whether each defaulted."""
    rng = np.random.default_rng(seed)
    rank = rng.integers(len(GRADES), size=rows)
    months = rng.integers(0, 72, rows)
    record = rng.choice([0, NEVER_LATE, NO_RECORD], rows, p=[0.5, 0.4, 0.1])
    table = pd.DataFrame(
        {
            "income": rng.lognormal(10.6, 0.5, rows).round(-2),
            "utilisation": rng.beta(2, 3, rows),
            "age": rng.integers(18, 80, rows),
            "grade": np.array(GRADES)[rank],
            "months_since_late": np.where(record == 0, months, record),
            "purpose": rng.choice(list(PURPOSES), rows),
        }
    )
    # The true log-odds of default. No record is worse than never late, though both codes are low.
    history = np.select([record == NEVER_LATE, record == NO_RECORD], [-1.2, 0.5], 1 - months / 40)
    risk = history - np.log(table.income / 40_000) + 2 * table.utilisation - 0.35 * rank
    risk += table.purpose.map(PURPOSES) - 0.015 * table.age - 1
    table.loc[rng.random(rows) < 0.05, "income"] = np.nan
    return table, (risk + rng.logistic(size=rows) > 0).to_numpy()


def main() -> None:
    X, defaulted = applications(30_000, seed=0)
    X_test, defaulted_test = applications(10_000, seed=1)
    params = mb.Params(
        loss="logistic",
        monotone={"income": -1, "utilisation": +1, "grade": -1, "months_since_late": -1},
        categories={"grade": GRADES},
        special={"months_since_late": [NEVER_LATE, NO_RECORD]},
        edges={"age": [25, 35, 50, 65]},
        n_estimators=2000,
        max_depth=3,
        early_stopping_rounds=30,
        validation_fraction=0.2,
    )
    model = mb.train(X, defaulted, params)
    plain = mb.train(X, defaulted, replace(params, special=None))
    for name, fitted in (("With special codes", model), ("With the codes as numbers", plain)):
        log_odds = fitted.predict(X_test, raw=True)
        loss = fitted.loss.metric(defaulted_test, log_odds, np.ones(len(X_test)))
        print(f"{name}: test log loss {loss:.4f}")

    applicant = {"income": 42_000, "utilisation": 0.4, "age": 37, "grade": "C", "purpose": "car"}
    print("\nOne applicant's probability of default, by the months since a late payment:")
    for months in (1, 12, 36, 60, NEVER_LATE, NO_RECORD):
        probability = model.predict_one(applicant | {"months_since_late": months})
        print(f"  {months:3}  {probability:.1%}")

    by_grade = [model.predict(X_test.assign(grade=grade)) for grade in GRADES]
    assert (np.diff(by_grade, axis=0) <= 0).all()
    print("\nA better grade raises the risk of none of the 10,000 test applicants.")
    print(mb.verify(model))

    # Each declined applicant is compared with the applicants who would be approved.
    declined = model.predict(X_test) > CUT_OFF
    groups = {"credit history": ["grade", "months_since_late"]}
    approved = X_test[~declined]
    reasons = mb.reasons(model, X_test[declined], reference=approved, top=3, groups=groups)
    print(f"\nThe main reasons for the first of {declined.sum()} declines, in log-odds:")
    print(reasons.head().round(2).to_string())

    mb.report(model, X_test, defaulted_test, "credit-report.html", title="Probability of default")
    print("\nWrote credit-report.html")


if __name__ == "__main__":
    main()
