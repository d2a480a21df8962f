"""The two tables in pandas and pandera: a thread for each, Arrow strings and no loop over rows.

When tuned, it cleans each distinct text only once.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pandera.pandas as pa

KEY = ["station", "date"]
FIELDS = {"weather": ("temp", "visibility", "sky"), "air": ("pm25", "particles", "grade")}
FIGURES = ["count", "sum", "mean", "median", "std", "min", "max"]


def by_distinct(column, clean):
    if os.environ["CLEANING"] == "plain":
        return clean(column)
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return clean(pd.Series(distinct)).take(codes).set_axis(column.index)


def text(column):
    return column.str.normalize("NFKC").str.strip()


def number(column):
    return pd.to_numeric(text(column).str.replace(",", ""), errors="coerce")


def load(name):
    measure, count, label = FIELDS[name]
    raw = pd.read_csv(Path(sys.argv[1], f"{name}.csv"), dtype=str, engine="pyarrow")
    rows = pd.DataFrame(
        {
            "station": by_distinct(raw["station"], lambda column: text(column).str.lower()),
            "date": by_distinct(raw["date"], lambda column: pd.to_datetime(text(column), format="mixed")),
            measure: by_distinct(raw[measure], number),
            count: by_distinct(raw[count], number).astype("Int64"),
            label: by_distinct(raw[label], text),
        }
    ).drop_duplicates(ignore_index=True)
    columns = {
        "station": pa.Column(),
        "date": pa.Column(),
        measure: pa.Column(checks=pa.Check.in_range(-60, 500), nullable=True),
        count: pa.Column(checks=pa.Check.ge(0), nullable=True),
        label: pa.Column(),
    }
    failed = []
    try:
        pa.DataFrameSchema(columns, unique=KEY).validate(rows, lazy=True)
    except pa.errors.SchemaErrors as errors:
        failed = errors.failure_cases["index"].astype(int)
    rows[f"_{name}"] = rows.index.isin(failed)
    return rows


with ThreadPoolExecutor() as threads:
    weather, air = threads.map(load, FIELDS)
both = weather.merge(air, on=KEY, how="outer")
both["_suspect"] = both.pop("_weather").eq(True) | both.pop("_air").eq(True)

numbers = [field for fields in FIELDS.values() for field in fields[:2]]
sound = both[~both["_suspect"]]
groups = sound.groupby("station")[numbers].agg(FIGURES).stack(0).rename_axis(["station", "field"]).reset_index()
whole = sound[numbers].agg(FIGURES).T.rename_axis("field").reset_index()
pd.concat([groups, whole]).rename(columns={"std": "stddev"}).to_csv("summary.csv", index=False)
both.to_json("result.json", orient="records", lines=True, date_format="iso")
both[both["_suspect"]].to_json("anomalies.jsonl", orient="records", lines=True, date_format="iso")
