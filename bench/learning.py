"""Measures what follows the flag: learning rows and faults, and choosing rows."""

import io

import numpy as np
import pandas as pd
from anomalies import auroc, guard, published
from common import DATA, Model, as_file, farpoint, folder, markdown, train

SEEDS = range(5)


def drifting(start: int, rows: int) -> pd.DataFrame:
    """One input wanders by four deviations in 10,000 rows, and the target follows it."""
    random, time = np.random.default_rng(start), np.arange(start, start + rows) / 10_000
    a, b, c = random.normal(size=(3, rows))
    a += 4 * time
    y = 2 * np.sin(a) + 0.3 * a * b + 0.5 * c + 0.3 * random.normal(size=rows)
    return pd.DataFrame({"a": a, "b": b, "c": c, "y": y})


def learning_rounds() -> str:
    first, each, rounds = 2000, 400, 20
    parts = [drifting(0, first), *(drifting(first + each * i, each) for i in range(rounds))]
    models = {"never taught": train(parts[0], "--split", "last")}
    model = models["never taught"]
    for part in parts[1:]:
        model = model.learn(as_file(part))
    models["after twenty rounds of `learn`"] = model
    models["trained afresh on all rows"] = train(pd.concat(parts), "--split", "last")
    ahead = pd.concat([drifting(first + each * rounds + i, each) for i in range(10)])
    results = []
    for name, model in models.items():
        scores = model.evaluate(ahead)
        results.append(
            {"model": name}
            | {key: scores[key] for key in ("rmse", "coverage", "flagged_rate")}
            | {"seconds, last run": f"{model.seconds:.1f}"}
        )
    return markdown(results)


def learning_faults() -> str:
    """Ten anomalies are confirmed, or half if there are under twenty. The others are scored."""
    results = []
    for rows, ordinary, odd in published("anomalies", pd.read_csv, ".csv.gz"):
        odd = pd.DataFrame(odd).sample(frac=1, random_state=0)
        told, before = min(10, len(odd) // 2), guard(rows)
        after = before.learn("--faults", as_file(odd[:told]))
        for name, model in (("before", before), ("after", after)):
            sound, faulty = (model.predict(as_file(x)) for x in (ordinary, odd[told:]))
            separation = auroc(sound.ood_score.fillna(1e300), faulty.ood_score.fillna(1e300))
            results.append({"": name, "AUROC": separation, "flagged": sound.is_ood.mean()})
    frame = pd.DataFrame(results)
    means = frame.groupby("", sort=False).mean().reset_index().to_dict("records")
    gains = frame.AUROC[1::2].to_numpy() - frame.AUROC[::2].to_numpy()
    return markdown(means) + (
        f"\nOf {len(gains)} tables, {np.sum(gains > 0.01)} gain over 0.01 and "
        f"{np.sum(gains < -0.01)} lose as much. The worst change is {gains.min():+.3f}.\n"
    )


def mended(model: Model, later: pd.DataFrame, score: str) -> dict[str, float]:
    """Half of the later rows are the pool, and the other half are scored."""
    results = []
    for seed in SEEDS:
        rows = later.sample(frac=1, random_state=seed)
        pool, test = rows[: len(rows) // 2], as_file(rows[len(rows) // 2 :])
        chosen = farpoint("select", model.path, as_file(pool), "--rows", 50)
        lessons = {"50 selected": pd.read_csv(io.StringIO(chosen))}
        lessons |= {f"{count} random": pool[:count] for count in (50, 100, 200)}
        models = {name: model.learn(as_file(lesson)) for name, lesson in lessons.items()}
        results.append({k: m.evaluate(test)[score] for k, m in ({"none": model} | models).items()})
    return dict(pd.DataFrame(results).mean())


def selection() -> str:
    early, later = (pd.read_csv(DATA / f"gas/{name}.csv.gz") for name in ("early", "later"))
    early = early[[*early.columns.drop("gas"), "gas"]]
    gas = mended(train(early, "--task", "classification"), later, "accuracy")
    rows = pd.read_csv(folder("concrete") / "train.csv")
    rich = rows.iloc[:, 0] > rows.iloc[:, 0].median()
    concrete = mended(train(rows[~rich]), rows[rich], "rmse")
    return markdown(
        [
            {"labels": "gas, a later batch: accuracy"} | gas,
            {"labels": "concrete, more cement than in training: RMSE"} | concrete,
        ]
    )
