"""Gives GPyTorch the parameters of a trained SVGP, and compares the mean, variance and ELBO."""

import json
import sys

import gpytorch
import torch
from common import BUILD, folder, run, train

TOLERANCE = 1e-6


class Svgp(gpytorch.models.ApproximateGP):
    def __init__(self, ours: dict[str, torch.Tensor], jitter: float) -> None:
        order = len(ours["means"])
        posterior = gpytorch.variational.CholeskyVariationalDistribution(order)
        posterior.variational_mean.data = ours["means"]
        posterior.chol_variational_covar.data[tuple(torch.tril_indices(order, order))] = ours[
            "root"
        ]
        strategy = gpytorch.variational.VariationalStrategy(
            self, ours["inducing"].view(order, -1), posterior, jitter_val=jitter
        )
        strategy.variational_params_initialized.fill_(1)
        super().__init__(strategy)
        rbf = gpytorch.kernels.RBFKernel(ard_num_dims=len(ours["lengthscales"]))
        rbf.lengthscale = ours["lengthscales"]
        self.kernel = gpytorch.kernels.ScaleKernel(rbf)
        self.kernel.outputscale = ours["kernel_variance"][0]

    def forward(self, x: torch.Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(torch.zeros(len(x)), self.kernel(x))


def main() -> int:
    torch.set_default_dtype(torch.float64)
    concrete = folder("concrete")
    model = train(concrete / "train.csv", "--plain", "--family", "svgp", "--steps", 1000)
    dump = json.loads(run(BUILD / "bench/internals", "svgp", model.path, concrete / "test.csv"))
    ours = {name: torch.tensor(values, dtype=torch.float64) for name, values in dump.items()}

    # GPyTorch's jitter is absolute, and it adds it to k(x, x) as well as to K_uu.
    jitter, rows = float(ours["jitter"] * ours["kernel_variance"]), len(ours["y"])
    peer, likelihood = Svgp(ours, jitter), gpytorch.likelihoods.GaussianLikelihood()
    likelihood.noise = ours["noise"]
    with torch.no_grad():
        f = peer(ours["x"].view(rows, -1))
        elbo = rows * gpytorch.mlls.VariationalELBO(likelihood, peer, rows)(f, ours["y"])
        theirs = {
            "mean": f.mean,
            "variance": f.variance - jitter,
            "elbo": elbo + rows * jitter / (2 * ours["noise"]),
        }
    gaps = {name: float((value - ours[name]).abs().max()) for name, value in theirs.items()}
    print(json.dumps(gaps))
    return 0 if max(gaps.values()) <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
