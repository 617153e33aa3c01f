"""Prints the rows of a CSV file that a served model finds unfamiliar, and why.

Usage: predict.py HOST:PORT MODEL DATA.csv
"""

import sys

import pandas as pd

import farpoint


def main(server: str, model: str, path: str) -> None:
    rows = pd.read_csv(path)
    with farpoint.Client(server) as client:
        answers = client.predict(model, rows, explain=1)
    flagged = answers[answers.is_ood]
    print(f"{model}@{answers.attrs['version']} flags {len(flagged)} of {len(rows)} rows")
    print(flagged[["ood_p_value", "ood_features", "error"]].head(10))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except farpoint.FarpointError as error:
        sys.exit(str(error))
