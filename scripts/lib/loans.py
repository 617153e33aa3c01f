#!/usr/bin/env python3
"""Prints simulated loans as CSV. The column to predict is outcome, which is rarely "bad"."""

import argparse
import csv
import math
import random
import sys

RISK = {"car": 0.0, "home": -0.4, "debts": 0.5, "business": 0.8}


def loan(rng: random.Random, number: int) -> dict[str, object]:
    """The odds of a bad loan rise with the debt's share of the income, and fall with the score."""
    income = rng.lognormvariate(10.9, 0.4)
    amount = income * rng.uniform(0.05, 0.6)
    score, purpose = rng.gauss(690, 50), rng.choice(list(RISK))
    logit = -4.6 + 3.5 * amount / income + (690 - score) / 45 + RISK[purpose]
    return {
        "loan_id": f"L{number}",
        "income": round(income),
        "amount": round(amount),
        "score": round(score),
        "purpose": purpose,
        "outcome": "bad" if rng.random() < 1 / (1 + math.exp(-logit)) else "good",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    dice = random.Random(options.seed)
    numbers = dice.sample(range(10**6, 10**7), options.rows)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(loan(dice, 0))
    writer.writerows(loan(dice, number).values() for number in numbers)
