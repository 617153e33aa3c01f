"""Small, wide, rare-class and count tables, beside boosting and linear models.

`varied` is measured by the varied_tables.py that lies beside the public data, which also keeps the
peers' scores.
"""

import json
import shutil

import numpy as np
import pandas as pd
from common import BUILD, DATA, PEERS, folder, markdown, peer, publish, train
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance
from sklearn.model_selection import KFold


def varied() -> str:
    compare = peer("varied_tables").compare
    cache = shutil.copyfile(PEERS / "scores/varied.json", BUILD / "varied_peers.json")
    table, ratios = compare(sorted((DATA / "varied").iterdir()), BUILD / "farpoint", cache)
    ratios.loc["All"] = np.exp(np.log(ratios).mean())
    ratios.columns = ["LightGBM", "CatBoost", "Linear", "The best of them"]
    ratios.insert(0, "Rows", table["rows"].astype(int).astype(str))
    return markdown(ratios.astype(object).fillna("").reset_index(names="Table").to_dict("records"))


def claims() -> str:
    """The Tweedie deviance of car_claims' cost a year, weighted by the years."""
    home = DATA / "varied/car_claims"
    task = json.loads((home / "task.json").read_text())
    seen, test = (
        pd.read_csv(home / f"{part}.csv.gz").drop(columns=task["ignore"])
        for part in ("train", "test")
    )
    cost, years, n = task["target"], task["exposure"], len(seen)
    rows = pd.concat([seen, test], ignore_index=True)
    rate, weight = (rows[cost] / rows[years]).to_numpy(), rows[years].to_numpy()
    x = pd.get_dummies(rows.drop(columns=[cost, years]), dtype=float)
    x = ((x - x[:n].mean()) / x[:n].std()).fillna(0).to_numpy()

    def deviance(some: np.ndarray, predicted: np.ndarray) -> float:
        return float(
            mean_tweedie_deviance(rate[some], predicted, sample_weight=weight[some], power=1.5)
        )

    def glm(alpha: float, fit: np.ndarray, some: np.ndarray) -> float:
        model = TweedieRegressor(power=1.5, alpha=alpha, max_iter=1000)
        return deviance(some, model.fit(x[fit], rate[fit], weight[fit]).predict(x[some]))

    old, new = np.split(np.arange(len(rows)), [n])
    folds = list(KFold(5).split(old))
    alpha = min(np.logspace(-3, 4, 15), key=lambda a: sum(glm(a, *fold) for fold in folds))
    last = seen.assign(**{cost: seen.pop(cost)})
    ours = [
        deviance(
            new,
            train(last, "--exposure", years, "--seed", seed).predict(test)["mean"] / test[years],
        )
        for seed in range(3)
    ]
    constant = np.full(len(new), np.average(rate[old], weights=weight[old]))
    scores = {"farpoint, three seeds": ", ".join(f"{value:.2f}" for value in ours)}
    scores |= {"GLM": f"{glm(alpha, old, new):.2f}", "A constant": f"{deviance(new, constant):.2f}"}
    return markdown([scores])


def small_coverage() -> str:
    """The 95% interval on small UCI tables, over five seeds."""
    rows = []
    for name in ("yacht", "boston", "energy"):
        models = [train(folder(name) / "train.csv", "--seed", seed) for seed in range(5)]
        scores = pd.DataFrame(model.evaluate(folder(name) / "test.csv") for model in models)
        rows.append(
            {"Table": name, "Test rows": scores["rows"][0], "Covered": scores.coverage.mean()}
        )
    return markdown(rows)


if __name__ == "__main__":
    publish([varied, claims, small_coverage])
