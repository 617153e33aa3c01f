"""The convolutional families on MNIST and Fashion-MNIST (Debian's dataset-fashion-mnist)."""

import gzip
import struct
from pathlib import Path
from typing import Any

import numpy as np
from common import DATA, Model, markdown, picture, scratch_file, train
from matplotlib.figure import Figure
from scipy import ndimage
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

FASHION = Path("/usr/share/datasets/fashion-mnist")
TRAINING = {"MNIST": DATA / "images/mnist-train"}
TESTS = {
    "MNIST": DATA / "images/mnist-test",
    "notMNIST": DATA / "images/notmnist-test",
    "SVHN": DATA / "images/svhn-test",
    "Fashion": FASHION / "t10k",
}
SCORED = 2000  # Images of each test set that an AUROC is taken over.
SHORT = ["--steps", 1500, "--batch", 16, "--holdout", 0.01, "--ood-score", "entropy"]

# Table 1 of Popescu et al., against notMNIST, SVHN and Fashion-MNIST.
PAPER = {
    ("dcgp", 1, 50): (0.71, 1.0, 0.98),
    ("distdcgp", 1, 50): (0.87, 1.0, 0.98),
    ("dcgp", 2, 50): (0.64, 0.97, 0.94),
    ("distdcgp", 2, 50): (0.97, 1.0, 1.0),
    ("dcgp", 3, 50): (0.64, 0.97, 0.94),
    ("distdcgp", 3, 50): (0.95, 1.0, 0.96),
    ("dcgp", 3, 100): (0.70, 0.89, 0.84),
    ("distdcgp", 3, 100): (0.86, 1.0, 0.92),
}


def images_file(stem: Path) -> Path:
    return Path(f"{stem}-images-idx3-ubyte.gz")


def labels_file(stem: Path) -> Path:
    return Path(f"{stem}-labels-idx1-ubyte.gz")


def read(stem: Path) -> np.ndarray:
    content = gzip.decompress(images_file(stem).read_bytes())
    return np.frombuffer(content, np.uint8, offset=16).reshape(-1, 28, 28)


def idx(images: np.ndarray) -> Path:
    path = scratch_file(".idx")
    path.write_bytes(struct.pack(">4I", 0x803, *images.shape) + images.astype(np.uint8).tobytes())
    return path


def train_on(name: str, *flags: object) -> Model:
    return train(images_file(TRAINING[name]), "--labels", labels_file(TRAINING[name]), *flags)


def aurocs(scores: dict[str, Any], ordinary: str) -> dict[str, float]:
    own = scores[ordinary]
    return {
        name: roc_auc_score(np.r_[np.zeros(len(own)), np.ones(len(other))], np.r_[own, other])
        for name, other in scores.items()
        if name != ordinary
    }


def detection(model: Model, ordinary: str) -> str:
    def flat(images: np.ndarray) -> np.ndarray:
        return images.reshape(len(images), -1).astype(np.float32)

    sets = {name: read(stem)[:SCORED] for name, stem in TESTS.items()}
    answers = {name: model.predict(idx(images)) for name, images in sets.items()}
    neighbours = NearestNeighbors(n_neighbors=5).fit(flat(read(TRAINING[ordinary])))
    detectors = {
        f"`{column}`": {name: answer[column] for name, answer in answers.items()}
        for column in ("ood_score", "distributional_entropy")
    }
    detectors["kNN on pixels"] = {
        name: neighbours.kneighbors(flat(images))[0].mean(1) for name, images in sets.items()
    }
    test = model.evaluate(images_file(TESTS[ordinary]), "--labels", labels_file(TESTS[ordinary]))
    return (
        f"Test accuracy {test['accuracy']:.2%} after {model.seconds / 60:.1f} minutes, with "
        f"{test['flagged_rate']:.1%} of the test images flagged.\n\n"
    ) + markdown([{"AUROC": name} | aurocs(s, ordinary) for name, s in detectors.items()])


def swollen(image: np.ndarray, radius: float) -> np.ndarray:
    """Magnifies a disc around a point of the stroke, as Morpho-MNIST's swelling does."""
    ink = np.argwhere(image >= image.max() / 2)
    centre = ink[len(ink) // 2].reshape(2, 1, 1)
    offsets = np.indices(image.shape) - centre
    shrink = np.minimum(np.hypot(*offsets) / max(radius, 1e-9), 1) ** 2
    return ndimage.map_coordinates(image, centre + offsets * shrink, order=1)


def perturbations(model: Model) -> str:
    digits = read(TESTS["MNIST"])[:300]
    series = {
        "rotation, degrees": {
            angle: ndimage.rotate(digits, angle, axes=(1, 2), reshape=False, order=1)
            for angle in range(0, 181, 15)
        },
        "radius of the swelling, pixels": {
            radius: np.stack([swollen(digit, radius) for digit in digits])
            for radius in range(0, 15, 2)
        },
    }
    figure = Figure((13, 6), layout="constrained")
    for row, (label, sets) in zip(figure.subplots(2, 3), series.items(), strict=True):
        answers = [model.predict(idx(images)) for images in sets.values()]
        columns = ("distributional_entropy", "predictive_entropy", "ood_score")
        for axes, column in zip(row, columns, strict=True):
            low, middle, high = np.percentile([a[column] for a in answers], [25, 50, 75], axis=1)
            axes.plot(list(sets), middle)
            axes.fill_between(list(sets), low, high, alpha=0.2)
            axes.set(xlabel=label, title=column)
    return picture(figure, "perturbations", "Median and quartiles as digits rotate and swell")


def mnist() -> str:
    model = train_on("MNIST")
    return f"{detection(model, 'MNIST')}\n{perturbations(model)}"


def table_1() -> str:
    files = {name: idx(read(stem)[: SCORED // 2]) for name, stem in TESTS.items()}
    rows = []
    for (family, hidden, inducing), paper in PAPER.items():
        model = train_on(
            "MNIST", "--family", family, "--layers", hidden + 1, "--inducing", inducing, *SHORT
        )
        entropies = {
            name: model.predict(file).distributional_entropy for name, file in files.items()
        }
        ours = zip(aurocs(entropies, "MNIST").items(), paper, strict=True)
        rows.append(
            {"family": family, "hidden layers": hidden, "inducing": inducing}
            | {name: f"{auroc:.2f} ({theirs:.2f})" for (name, auroc), theirs in ours}
            | {"held-out log-likelihood": model.inspect()["held_out_log_likelihood"]}
        )
    return f"With `{' '.join(map(str, SHORT))}`, and the paper's in brackets:\n\n{markdown(rows)}"
