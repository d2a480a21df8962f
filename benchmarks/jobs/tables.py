"""Two dirty CSV files of a million rows: cleaned, de-duplicated, checked, joined, summarised and written out."""

from pathlib import Path

import duckdb
from bench import Bench, Entrant, Race, first_run

_DAYS = 1000
_SOURCE = """
source_type: file
url: {file}
key: [station, date]
parse_rule:
  fields:
    - {{name: station, case: lower}}
    - {{name: date, type: date}}
    - {{name: {0}, type: float, min: -60, max: 500}}
    - {{name: {1}, type: int, min: 0}}
    - {{name: {2}, required: true}}
"""
_FIELDS = {"weather": ("temp", "visibility", "sky"), "air": ("pm25", "particles", "grade")}
_DATASET = "join: {sources: [weather, air], key: [station, date]}\ngroup_by: [station]\n"
_SUMMARY = """
    SELECT station, field, count::BIGINT, (mean * count * 10)::BIGINT, (median * 20)::BIGINT, stddev::FLOAT,
           min::DOUBLE, max::DOUBLE
    FROM '{}summary*.csv' WHERE station IS NOT NULL"""
# A twentieth of the rows are copies. Names come padded, in capitals or full-width, and dates in three spellings.
_ROWS = """
    WITH numbered AS (SELECT if(i % 20 = 19, i - 7, i) + {shift} AS n, hash(n, {shift}) AS h FROM range({rows}) AS t(i))
    SELECT
      CASE h % 10 WHEN 0 THEN 'Ｓｔａｔｉｏｎ ' WHEN 1 THEN '  Station ' WHEN 2 THEN 'STATION ' ELSE 'Station ' END
        || n // {days} AS station,
      CASE h // 10 % 5 WHEN 0 THEN strftime(day, '%Y/%m/%d') WHEN 1 THEN strftime(day, '%d %b %Y') ELSE day::VARCHAR END
        AS date,
      CASE h // 100 % 200 WHEN 0 THEN 'N/A' WHEN 1 THEN '' WHEN 2 THEN '999.9'
        ELSE printf('%.1f', h // 20000 % 600 / 10 - 15) END AS {0},
      format('{{:,}}', h // 1000 % 30000) AS {1},
      ['good', 'fair', ' poor ', 'very poor'][1 + (h // 7 % 4)::INT] AS {2}
    FROM (SELECT *, DATE '2020-01-01' + (n % {days})::INT AS day FROM numbered)
"""


def race(bench: Bench) -> Race:
    rows = bench.scaled(1000) * _DAYS
    folder = bench.input(f"tables-{rows}", lambda folder: _write(folder, rows))
    sources = {f"sources/{id}": _SOURCE.format(*names, file=folder / f"{id}.csv") for id, names in _FIELDS.items()}
    root = bench.project("tables", sources | {"datasets/both": _DATASET})
    output = "data/output/both/"
    product = Entrant(first_run(root), [_records(output), _SUMMARY.format(output)])
    results = [_records(""), _SUMMARY.format("")]
    peers = {
        f"pandas and pandera, {way}": Entrant(bench.peer("pandas_tables", [folder], CLEANING=way), results)
        for way in ("tuned", "plain")
    }
    return Race(product, (rows + rows // 10) * 19 // 20, peers)


def _records(folder: str) -> str:
    """Line by line, since the document is too large for DuckDB to take as one value."""
    shape = '{"station": "TEXT", "date": "TEXT", "temp": "DOUBLE", "visibility": "BIGINT", "sky": "TEXT", '
    shape += '"pm25": "DOUBLE", "particles": "BIGINT", "grade": "TEXT", "_suspect": "BOOLEAN"}'
    return f"""
        SELECT * REPLACE (date[:10] AS date) FROM (
            SELECT unnest(from_json(rtrim(line, ','), '{shape}'))
            FROM read_csv('{folder}result*.json', columns = {{line: 'TEXT'}}, delim = '\x01', quote = '', escape = '',
                          auto_detect = false, max_line_size = 50_000_000)
            WHERE starts_with(line, '{{"station"'))"""


def _write(folder: Path, rows: int) -> None:
    for shift, (id, names) in zip((0, rows // 10), _FIELDS.items(), strict=True):
        duckdb.execute(f"COPY ({_ROWS.format(*names, rows=rows, shift=shift, days=_DAYS)}) TO '{folder / id}.csv'")
