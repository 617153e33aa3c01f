"""Measures the named parts of docs/results.md and docs/papers.md again, or all of them.

FARPOINT_BENCH_THREADS sets the threads of each training run, so that parts can run side by side.
"""

import accuracy
import alarms
import anomalies
import decisions
import guard_cost
import images
import learning
import ood
import papers
import real_tables
from common import publish

PARTS = [
    real_tables.real_tables,
    real_tables.additions,
    accuracy.regression,
    accuracy.classification,
    accuracy.depth,
    accuracy.five_folds,
    ood.flag,
    ood.flag_dvmgp,
    alarms.daily_drift,
    alarms.pump_rig,
    anomalies.anomalies,
    guard_cost.guard_cost,
    learning.learning_rounds,
    learning.learning_faults,
    learning.selection,
    *decisions.PARTS,
    images.mnist,
    images.table_1,
    papers.collapse,
    papers.banana,
    papers.two_clusters,
    papers.two_clusters_remedies,
    papers.priors,
]

if __name__ == "__main__":
    publish(PARTS)
