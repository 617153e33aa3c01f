"""Later rows of public tables in time order, beside gradient boosting.

The first 60% of each table train, with no option that speaks of time. `once` answers the rest with
one model; `updated` answers it in eight batches and learns each. The measuring is done by the
series.py that lies beside the public data, which also keeps the peers' scores.
"""

import shutil

import numpy as np
from common import BUILD, DATA, PEERS, THREAD_FLAGS, markdown, peer, publish


def series() -> str:
    compare = peer("series").compare
    cache = shutil.copyfile(PEERS / "scores/series.json", BUILD / "series_peers.json")
    folders, text = sorted((DATA / "series").iterdir()), ""
    for mode in ("once", "updated"):
        table, ratios = compare(folders, mode, BUILD / "farpoint", cache, THREAD_FLAGS)
        shares = table.xs("farpoint", level=1)[["coverage", "early"]]
        rows = ratios.join(shares)
        rows.loc["All"] = {**np.exp(np.log(ratios).mean()), **shares.mean()}
        rows = rows[["rmse", "interval", "log_loss", "coverage", "early"]].astype(object).fillna("")
        rows.columns = ["RMSE", "Interval score", "Log loss", "Covered", "Flagged early"]
        text += markdown(rows.reset_index(names=f"`{mode}`").to_dict("records")) + "\n"
    return text


if __name__ == "__main__":
    publish([series])
