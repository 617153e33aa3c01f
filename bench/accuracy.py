"""Test scores on the public tables."""

import hashlib
import json
import sys
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from common import BENCH, BUILD, THREAD_FLAGS, as_file, farpoint, folder, markdown, run, train
from sklearn.ensemble import HistGradientBoostingRegressor

REGRESSION = ["boston", "concrete", "energy", "kin8nm", "naval", "power", "protein"]
REGRESSION += ["wine_red", "wine_white", "yacht"]
CLASSIFICATION = ["banana", "wisconsin", "avila", "letters"]
PAPER_SHAPE = ["--plain", "--width", 5, "--inducing", 100, "--steps", 3000]
SEEDS = 3


def scores(name: str, *flags: object) -> Any:
    model = train(folder(name) / "train.csv", *flags)
    return model.evaluate(folder(name) / "test.csv") | {"seconds": round(model.seconds)}


def gpytorch_log_likelihood(name: str) -> float:
    """Slow, so it is measured again only when the peer, its libraries or the table change."""
    peer = BENCH / "gpytorch_peer.py"
    key = hashlib.sha256(f"{version('gpytorch')} {version('torch')}".encode())
    for source in (peer, folder(name) / "train.csv", folder(name) / "test.csv"):
        key.update(source.read_bytes())
    cached = BUILD / f"bench/gpytorch_{name}_{key.hexdigest()[:16]}.json"
    if not cached.exists():
        cached.write_text(run(sys.executable, peer, "quality", folder(name), "--dtype", "float64"))
    return float(json.loads(cached.read_text())["log_likelihood"])


def boosting_rmse(name: str) -> float:
    seen, test = (pd.read_csv(folder(name) / f"{part}.csv") for part in ("train", "test"))
    trees = HistGradientBoostingRegressor(max_iter=500, min_samples_leaf=5, random_state=0)
    trees.fit(seen.drop(columns="y"), seen.y)
    return float(np.sqrt(np.mean((trees.predict(test.drop(columns="y")) - test.y) ** 2)))


def regression() -> str:
    rows: list[dict[str, Any]] = []
    for name in REGRESSION:
        ddgp, dvmgp = scores(name), scores(name, "--family", "dvmgp")
        rows.append(
            {
                "table": name,
                "ddgp": ddgp["log_likelihood"],
                "dvmgp": dvmgp["log_likelihood"],
                "GPyTorch": gpytorch_log_likelihood(name),
                "ddgp RMSE": f"{ddgp['rmse']:.3g}",
                "boosting RMSE": f"{boosting_rmse(name):.3g}",
                "seconds": f"{ddgp['seconds']}, {dvmgp['seconds']}",
            }
        )
    return markdown(
        [*rows, {"table": "**mean**"} | pd.DataFrame(rows).mean(numeric_only=True).to_dict()]
    )


def shown(name: str, columns: list[str], *flags: object) -> dict[str, Any]:
    result = scores(name, *flags)
    return {"table": name} | {column: result[column] for column in [*columns, "seconds"]}


def classification() -> str:
    columns = ["accuracy", "log_likelihood", "calibration_error"]
    return markdown([shown(name, columns) for name in CLASSIFICATION])


def depth() -> str:
    """Figure 9 of Popescu et al."""
    models = [("svgp", 1)] + [(family, n) for n in (2, 3, 4) for family in ("dgp", "ddgp")]
    rows = []
    for name in [*REGRESSION, *CLASSIFICATION]:
        row: dict[str, Any] = {"table": name}
        variances = []
        for family, layers in models:
            flags = ["--family", family, "--layers", layers, *PAPER_SHAPE]
            runs = [scores(name, *flags, "--seed", s)["log_likelihood"] for s in range(SEEDS)]
            row[f"{family} {layers}"] = np.mean(runs)
            variances.append(np.var(runs, ddof=1))
        rows.append(row | {"±": np.sqrt(np.mean(variances) / SEEDS)})
    return f"With `{' '.join(map(str, PAPER_SHAPE))}` and {SEEDS} seeds:\n\n{markdown(rows)}"


def five_folds() -> str:
    """Section 3.2 of de Souza et al."""

    def mean_and_error(values: np.ndarray) -> str:
        return f"{values.mean():.3f} ± {values.std(ddof=1) / np.sqrt(len(values)):.3f}"

    rows = []
    for name in ("boston", "concrete", "energy", "wine_red"):
        whole = pd.concat(pd.read_csv(folder(name) / f"{part}.csv") for part in ("train", "test"))
        flags = ["--target", "y", "--family", "dvmgp,dgp,svgp", "--plain", "--json", *THREAD_FLAGS]
        folds = json.loads(farpoint("compare", as_file(whole), *flags))
        for title, key, sign in (("NLPD", "log_likelihood", -1), ("MRAE", "mrae", 1)):
            cells = {family: mean_and_error(sign * np.array(f[key])) for family, f in folds.items()}
            rows.append({"table": name, "score": title} | cells)
    return markdown(rows)
