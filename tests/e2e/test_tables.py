"""Tables as they were published, and arrays as NumPy saves them."""

import csv
import datetime
import gzip
import json
import tarfile

import numpy as np
import pandas as pd
import pytest
from harness import csv_rows

import farpoint as package

QUICK = ("--steps", 20, "--inducing", 8, "--threads", 1)


@pytest.fixture(scope="module")
def orders():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"order_id": random.permutation(3000) + 500, "x": random.normal(size=3000)})
    rows["when"] = pd.date_range("2024-01-01", periods=3000, freq="173min")
    rows["shop"] = [f"shop {number}" for number in random.integers(1200, size=3000)]
    rows["name"] = [f"Customer, no. {number}" for number in range(3000)]
    return rows.assign(y=rows.x + 3 * (rows.when.dt.weekday > 4))


def saved(rows, path, **options):
    rows.to_csv(path, index=False, **options)
    return path


@pytest.fixture(scope="module")
def model(farpoint, orders, tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    table, out = saved(orders, folder / "orders.csv"), folder / "orders.farpoint"
    farpoint("train", table, "--target", "y", "--out", out, *QUICK)
    return out


@pytest.mark.parametrize(
    ("name", "left_out"), [("titanic", "Name"), ("telco", "customerID"), ("ames", "PID")]
)
def test_a_published_table_is_answered_in_full(farpoint, shared, tmp_path, name, left_out):
    folder, out = shared / "data/real" / name, tmp_path / "model"
    target = json.loads((folder / "task.json").read_text())["target"]
    farpoint("train", folder / "train.csv.gz", "--target", target, "--out", out, *QUICK)
    rows = pd.read_csv(folder / "test.csv.gz", dtype=str, keep_default_na=False)
    test = saved(rows.drop(columns=left_out), tmp_path / "test.csv")
    answers = csv_rows(farpoint("predict", out, test, "--allow-missing").stdout)
    assert [row["error"] for row in answers] == [""] * len(rows)


def test_r_row_names_are_read(farpoint, shared, tmp_path):
    table, out = shared / "data/formats/row_names.csv", tmp_path / "model"
    farpoint("train", table, "--target", "Occupancy", "--out", out, *QUICK)
    first = csv_rows(farpoint("predict", out, table, "--keep", "date,CO2").stdout)[0]
    assert (first["date"], first["CO2"], first["error"]) == ("2015-02-02 14:19:00", "749.2", "")


def test_the_spelling_of_dates_and_the_number_of_files_do_not_matter(
    farpoint, model, orders, tmp_path
):
    rows = orders[:200]
    clean = farpoint("predict", model, saved(rows, tmp_path / "clean.csv")).stdout
    first = saved(rows[:150], tmp_path / "a.csv", date_format="%m/%d/%Y %I:%M %p")
    needed = rows[150:][["shop", "when", "x"]]
    second = saved(needed, tmp_path / "b.csv", sep=";", decimal=",", date_format="%Y%m%dT%H%M%SZ")
    assert farpoint("predict", model, first, second).stdout == clean
    scores = json.loads(farpoint("evaluate", model, first, first, "--json").stdout)
    assert scores["rows"] == 300


def test_without_arrow_parquet_says_how_to_get_it(farpoint, tmp_path):
    (tmp_path / "part-0.parquet").write_bytes(b"PAR1\x15\x04")
    for data in (tmp_path, tmp_path / "part-0.parquet"):
        result = farpoint("train", data, "--target", "y", "--out", tmp_path / "m", status=1)
        assert "scripts/build-with-conda" in result.stderr


def test_out_follows_its_extension_and_is_written_whole(farpoint, model, orders, tmp_path):
    table = saved(orders[:50], tmp_path / "rows.csv")
    for name, flags in (("out.csv", []), ("out.jsonl", ["--format", "jsonl"])):
        assert farpoint("predict", model, table, "--out", tmp_path / name).stdout == ""
        assert (tmp_path / name).read_text() == farpoint("predict", model, table, *flags).stdout
    before = (tmp_path / "out.csv").read_text()
    cut = gzip.compress(table.read_bytes())[:-4]
    farpoint("predict", model, "-", "--out", tmp_path / "out.csv", input=cut, status=1)
    assert (tmp_path / "out.csv").read_text() == before
    assert "would replace" in farpoint("predict", model, table, "--out", table, status=1).stderr
    farpoint("predict", model, table, "--out", tmp_path / "out.xlsx", status=2)
    parquet = farpoint("predict", model, table, "--out", tmp_path / "out.parquet", status=1)
    assert "scripts/build-with-conda" in parquet.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "out.jsonl", "rows.csv"]


def test_every_type_and_layout_of_an_array_is_read(farpoint, tmp_path):
    random, path, out = np.random.default_rng(1), tmp_path / "x.npy", tmp_path / "guard"
    values = random.normal(size=(300, 3)) * 30
    np.save(path, values)
    farpoint("train", path, "--out", out, "--threads", 1)
    for kind in ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u8", "b1"):
        for byte_order, layout in (("<", "C"), (">", "F")):
            array = (abs(values) if kind[0] == "u" else values)[:9].astype(
                byte_order + kind, layout
            )
            np.save(path, array)
            rows = list(
                csv.reader(farpoint("predict", out, path, "--keep=all").stdout.splitlines())
            )
            assert rows[0][:3] == ["x0", "x1", "x2"]
            assert [[float(cell) for cell in row[:3]] for row in rows[1:]] == array.tolist()
    np.save(path, np.array([[1, "a", None]], dtype=object))
    assert "pickled" in farpoint("predict", out, path, status=1).stderr


def test_an_array_is_trained_and_scored_with_its_labels(farpoint, tmp_path):
    labels = np.arange(300) % 3
    vectors = np.eye(3)[labels] + np.random.default_rng(2).normal(size=(300, 3)) / 10
    np.save(tmp_path / "x.npy", vectors.astype("f4"))
    np.save(tmp_path / "y.npy", np.array(["cat", "dog", "émeu"])[labels])
    data, out = (tmp_path / "x.npy", "--labels", tmp_path / "y.npy"), tmp_path / "model"
    farpoint("train", *data, "--out", out, "--steps", 150, "--inducing", 8, "--threads", 1)
    assert json.loads(farpoint("evaluate", out, *data, "--json").stdout)["accuracy"] > 0.95
    assert json.loads(farpoint("evaluate", out, data[0], "--json").stdout)["labelled_rows"] == 0


def test_select_then_learn_reads_what_was_written(farpoint, tmp_path):
    random = np.random.default_rng(3)
    rows = pd.DataFrame(
        {"sign": random.choice(["+ve", "-ve"], 400), "x": random.uniform(1, 9, 400)}
    )
    rows = rows.assign(y=rows.x + (rows.sign == "+ve")).round(3)
    model, chosen = tmp_path / "model", tmp_path / "chosen.csv"
    farpoint("train", saved(rows[:300], tmp_path / "a.csv"), "--target=y", "--out", model, *QUICK)
    pool = saved(rows[300:], tmp_path / "pool.csv", sep=";", decimal=",")
    farpoint("select", model, pool, "--rows=30", "--out", chosen)
    picked = pd.read_csv(chosen, sep=";", decimal=",")
    assert set(picked.sign) == {"'+ve", "'-ve"}
    clean = saved(picked.assign(sign=picked.sign.str[1:]), tmp_path / "clean.csv")
    assert set(picked.x) <= set(rows.x)
    for table in (chosen, clean):
        farpoint("learn", model, table, "--out", table.with_suffix(""), "--threads=1")
    assert (
        package.load(tmp_path / "chosen")
        .predict(rows)
        .equals(package.load(tmp_path / "clean").predict(rows))
    )

    for name in ("kept.csv", "kept.jsonl"):
        farpoint("predict", model, pool, "--keep=all", "--out", tmp_path / name)
        assert (
            farpoint("predict", model, tmp_path / name).stdout
            == farpoint("predict", model, pool).stdout
        )


def test_cells_as_people_write_them_mean_the_same_everywhere(farpoint, serve, tmp_path):
    random = np.random.default_rng(4)
    when = pd.date_range("2024-03-20", periods=400, freq="97min", tz="Europe/Berlin")
    plain = pd.DataFrame(random.normal(size=(400, 2)).round(3), columns=["v_0", "v_1"]).assign(
        price=random.uniform(5, 3000, 400).round(2),
        rebate=random.integers(60, size=400),
        area=random.choice([1234, 2139, 98101], 400),
        when=when,
    )
    vectors = plain[["v_0", "v_1"]].to_numpy().tolist()
    typed = plain.drop(columns=["v_0", "v_1"]).assign(
        price=plain.price.map("${:,.2f}".format),
        rebate=plain.rebate.map("{}%".format),
        area=plain.area.map("{:05}".format),
        when=when.astype(str),
        v=list(map(str, vectors)),
    )
    path, y = tmp_path / "typed.farpoint", plain.v_0 + plain.price / 1000 + (when.hour > 8)
    table = saved(typed.assign(y=y), tmp_path / "typed.csv")
    farpoint("train", table, "--target=y", "--out", path, *QUICK)
    model = package.load(path)
    assert model.features == ["price", "rebate", "area", "when", "v_0", "v_1"]
    assert package.train(typed.assign(y=y), "y", steps=1).summary.schema == model.summary.schema
    expected = list(model.predict(plain)["mean"])
    assert len(set(expected)) == 400

    server = serve(path, http=True)
    for flags in ((path, table), ("typed", table, "--server", server.address)):
        assert [
            float(row["mean"]) for row in csv_rows(farpoint("predict", *flags).stdout)
        ] == expected
    with package.Client(server.address) as client:
        for data in (typed, typed.assign(v=vectors)):
            records = data.to_dict("records")
            for form in (data, records):
                assert list(model.predict(form)["mean"]) == expected
                assert list(client.predict("typed", form)["mean"]) == expected
            reply = server.http("/v1/models/typed:predict", {"rows": records})[1]
            assert [answer["mean"] for answer in reply["predictions"]] == expected

        odd = typed[:4].assign(v=[np.nan, [1.0], 7, vectors[3]])
        for answers in (model.predict(odd), client.predict("typed", odd)):
            assert [bool(error) for error in answers.error] == [True, True, True, False]
            assert "a list of 1, not of 2" in answers.error[1]
        dates = ["1970-01-01T05:00:00+01:00", "9999-12-31T00:00:00+01:00"]
        far = saved(typed[:2].assign(when=dates), tmp_path / "far.csv")
        served = farpoint("predict", "typed", far, "--server", server.address).stdout
        assert served == farpoint("predict", path, far).stdout
        ends = typed[:2].assign(when=[datetime.datetime.fromisoformat(text) for text in dates])
        assert list(client.predict("typed", ends)["mean"]) == [
            float(r["mean"]) for r in csv_rows(served)
        ]


def test_drift_by_period_reads_dates_that_late_rows_settle(farpoint, model, orders, tmp_path):
    rows = orders.assign(sent=pd.date_range("2024-02-01", periods=3000, freq="7min"))
    iso = saved(rows, tmp_path / "iso.csv")
    expected = json.loads(farpoint("drift", model, iso, "--by=sent:week", "--json").stdout)
    assert [group["group"] for group in expected] == ["2024-01-29", "2024-02-05", "2024-02-12"]
    rows["sent"] = rows.sent.dt.strftime("%d/%m/%Y %H:%M")
    local = saved(rows, tmp_path / "local.csv")
    assert (
        json.loads(farpoint("drift", model, local, "--by=sent:week", "--json").stdout) == expected
    )
    assert package.load(model).drift(rows, by="sent:week") == expected
    farpoint("report", model, local, "--by=sent:week", "--out", tmp_path / "page.html")


def test_what_is_no_table_is_refused_by_name(farpoint, model, orders, tmp_path):
    orders[:50].to_json(tmp_path / "columns.json")
    orders.to_json(tmp_path / "split.json", orient="split")
    orders[:50].to_html(tmp_path / "page.xls")
    saved(orders[:50], tmp_path / "wide.csv", encoding="utf-16")
    with tarfile.open(tmp_path / "rows.tgz", "w:gz") as archive:
        archive.add(saved(orders[:50], tmp_path / "rows.csv"), "rows.csv")
    (tmp_path / "lake/_delta_log").mkdir(parents=True)
    (tmp_path / "lake/day=1").mkdir()
    (tmp_path / "lake/day=1/part-0.parquet").write_bytes(b"PAR1\x15\x04")
    for name, cause in {
        "columns.json": 'orient="records"',
        "split.json": 'orient="records"',
        "page.xls": "is HTML",
        "wide.csv": "is UTF-16",
        "rows.tgz": "tar -xf",
        "lake": "Delta Lake",
        "lake/day=1": "Delta Lake",
    }.items():
        data = tmp_path / name
        assert cause in farpoint("predict", model, data, status=1).stderr
        assert cause in farpoint("train", data, "--out", tmp_path / "guard", status=1).stderr
        with pytest.raises(package.InvalidRequestError, match=cause):
            package.load(model).predict(data)
