"""The experiments of Popescu et al. and of de Souza et al. on tables."""

import json
from typing import Any

import numpy as np
import pandas as pd
from common import BUILD, as_file, folder, markdown, picture, run, train
from matplotlib.figure import Figure
from scipy import special, stats


def internals(*words: object) -> dict[str, np.ndarray]:
    dump = json.loads(run(BUILD / "bench/internals", *words))
    return {name: np.array(values) for name, values in dump.items()}


def collapse() -> str:
    """Figure 5 of Popescu et al."""
    random = np.random.default_rng(0)
    x = random.uniform(-5, 5, 200)
    toy = pd.DataFrame({"x": x, "y": np.sin(2 * x) + 0.3 * x + 0.1 * random.normal(size=200)})
    line = pd.DataFrame({"x": np.linspace(-15, 15, 301)})
    flags = ["--layers=3", "--width=1", "--mean-function=zero", "--holdout=0", "--steps=3000"]
    figure, rows = Figure((12, 3.5), layout="constrained"), []
    for axes, family in zip(figure.subplots(1, 2, sharey=True), ("dgp", "ddgp"), strict=True):
        for inducing in (10, 25, 50, 100):
            shape = ["--family", family, "--inducing", inducing, *flags]
            models = [train(toy, "--plain", *shape, "--seed", seed) for seed in range(5)]
            h = np.array([model.predict(line).variance_nonparametric for model in models])
            axes.semilogy(line.x, np.median(h, axis=0), label=f"{inducing} inducing points")
            far, near = h[:, line.x.abs() > 7].mean(1), h[:, line.x.abs() < 5].mean(1)
            rows.append(
                {
                    "family": family,
                    "inducing points": inducing,
                    "near, median": f"{np.median(near):.1e}",
                    "far, median": f"{np.median(far):.1e}",
                    "far, lowest": f"{far.min():.1e}",
                }
            )
        axes.axvspan(-5, 5, color="0.92")
        axes.set(title=f"{family}: variance_nonparametric", xlabel="x (the data lies in the band)")
        axes.legend()
    return markdown(rows) + "\n" + picture(figure, "collapse", "Non-parametric variance on a line")


def banana() -> str:
    data, side = pd.read_csv(folder("banana") / "train.csv"), np.linspace(-6, 6, 60)
    grid = pd.DataFrame([(a, b) for b in side for a in side], columns=["x1", "x2"])
    focus = data[["x1", "x2"]][:2]
    figure, rows = Figure((15, 5.2), layout="constrained"), []
    for panels, family in zip(figure.subplots(2, 6), ("dgp", "ddgp"), strict=True):
        model = train(
            data, "--plain", "--family", family, "--layers", 3, "--inducing", 10, "--steps", 4000
        )
        answers, near = model.predict(grid, "--detail"), model.predict(data, "--detail")
        kernels = internals("correlations", model.path, as_file(pd.concat([focus, grid])))
        for layer in (1, 2, 3):
            column = f"variance_nonparametric_layer_{layer}"
            correlation = kernels[f"layer {layer}"].reshape(2, -1)[:, 2:]
            for axes, values, title, dots, size in (
                (panels[layer - 1], answers[column].to_numpy(), "variance", data[:300], 1),
                (panels[layer + 2], correlation.max(0), "correlation", focus, 20),
            ):
                axes.pcolormesh(side, side, values.reshape(60, 60), vmin=0)
                axes.scatter(dots.x1, dots.x2, s=size, color="orangered")
                axes.set(title=f"{family} layer {layer}: {title}", xticks=[], yticks=[])
            far = answers[column][np.hypot(grid.x1, grid.x2) > 5]
            rows.append(
                {
                    "family": family,
                    "layer": layer,
                    "far points above the data's 95th percentile": (
                        far > near[column].quantile(0.95)
                    ).mean(),
                    "plane correlated above 0.5": (correlation > 0.5).mean(),
                }
            )
    return markdown(rows) + "\n" + picture(figure, "banana", "Banana, layer by layer")


def two_clusters() -> str:
    data, test = (
        folder("two_clusters") / "train.csv",
        pd.read_csv(folder("two_clusters") / "test.csv"),
    )
    rows = []
    for family, seed in [("svgp", 0), ("dgp", 0)] + [("dvmgp", seed) for seed in range(5)]:
        model = train(data, "--plain", "--family", family, "--holdout", 0, "--seed", seed)
        a = model.predict(test, "--detail")
        nlpd = (np.log(2 * np.pi * a.variance) + (test.y - a["mean"]) ** 2 / a.variance) / 2
        rows.append(
            {"family": family, "seed": seed, "mean NLPD": nlpd.mean(), "median NLPD": nlpd.median()}
        )
        if family == "dvmgp":
            share = a.relevance_x1 / (a.relevance_x1 + a.relevance_x2)
            left = test.x1 < 0.5
            rows[-1]["x1's median share, left"] = share[left].median()
            rows[-1]["right"] = share[~left].median()
            rows[-1]["latent relevance"] = ", ".join(
                f"{r:.2f}" for r in model.inspect()["latent_relevance"]
            )
    figure = Figure((11, 4), layout="constrained")
    inputs, latent = figure.subplots(1, 2)
    figure.colorbar(inputs.scatter(test.x1, test.x2, c=share, cmap="coolwarm"))
    inputs.set(xlabel="x1", ylabel="x2", title="x1's share of the local relevance")
    figure.colorbar(latent.scatter(a.latent_1, a.latent_2, c=test.y))
    latent.set(xlabel="latent_1", ylabel="latent_2", title="y in the latent space")
    return markdown(rows) + "\n" + picture(figure, "two-clusters", "Relevance and latent points")


def two_clusters_remedies() -> str:
    """Restarts are averaged as densities. The tail is fitted to five folds of the training rows."""
    seen, test = (pd.read_csv(folder("two_clusters") / f"{part}.csv") for part in ("train", "test"))

    def errors(rows: pd.DataFrame, asked: pd.DataFrame, seed: int) -> tuple[Any, Any]:
        a = train(rows, "--plain", "--family=dvmgp", "--holdout=0", "--seed", seed).predict(asked)
        return asked.y.to_numpy() - a["mean"].to_numpy(), np.sqrt(a.variance.to_numpy())

    fold = np.random.default_rng(0).permutation(len(seen)) % 5
    held_out = [np.divide(*errors(seen[fold != k], seen[fold == k], k)) for k in range(5)]
    freedom, _, scale = stats.t.fit(np.concatenate(held_out), floc=0)
    error, deviation = np.stack([errors(seen, test, seed) for seed in range(5)], axis=1)
    tails = {
        "Gaussian": stats.norm.logpdf(error, scale=deviation),
        f"Student-t, {freedom:.1f} degrees of freedom": stats.t.logpdf(
            error, freedom, scale=scale * deviation
        ),
    }
    return markdown(
        [
            {
                "predictive density": name,
                "mean NLPD of a run": -logs.mean(),
                "of five runs averaged": -special.logsumexp(logs, axis=0, b=1 / len(logs)).mean(),
            }
            for name, logs in tails.items()
        ]
    )


def priors() -> str:
    figure = Figure((12, 5.2), layout="constrained")
    panels = figure.subplots(2, 5).T.flat
    for axes, (name, values) in zip(panels, internals("priors").items(), strict=True):
        axes.imshow(values.reshape(40, 40), interpolation="bicubic")
        axes.set(title=name, xticks=[], yticks=[])
    return picture(figure, "priors", "A function from each prior, by depth")
