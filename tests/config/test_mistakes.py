"""Each mistake is reported once, at its line, in words that say what to do."""

import pytest

from seed_assets.config.loading import load_project

API = "source_type: api\nurl: https://example.org/\n"
DAYS = "source_type: api\nurl: https://example.org/{start}\n"
FIELDS = API + "parse_rule:\n  fields:\n    - id\n"
BOMB = "body:\n  a0: &a0 [x, x]\n" + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
MERGE_BOMB = "body:\n  a0: &a0 {}\n" + "".join(f"  a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40))

SOURCES = [
    (API + "rate_limt: 5/s", 3, 'unknown key "rate_limt"; did you mean "rate_limit"?'),
    (API + "rate_limt:", 3, "rate_limit"),
    ("source_type: api\nurll: x", 2, 'did you mean "url"'),
    (API + "fields: [a]", 3, 'it belongs under "parse_rule"'),
    (API + "retry: {zzz: 1}", 3, "the keys here are times, first_wait"),
    ("url: x", 1, '"source_type" is missing: the choices are api, web_list'),
    ("source_type: api\nurl:", 2, '"url" is missing'),
    ("url: x\nsource_type: weblist", 2, 'did you mean "web_list"? The choices are api,'),
    (API + "url: y", 3, "given twice, here and on line 2"),
    ("- a", 1, "keys and values"),
    (API + "---\na: b", 3, "one document"),
    (API + "params:\n\ta: b", 4, "tabs"),
    (API + "params:\n    a: b\n  c: d", 5, "indentation"),
    (API + "name:x\nkey: a", 3, "space after the colon"),
    (API + 'name: "x\nkey: a', 3, "quote is not closed"),
    (API + 'name: "\\d"', 3, "single quotes"),
    (API + "name: a: b", 3, "quotes"),
    (API + "name: a\0", 3, "control character"),
    (API + "name: !!python/name:os.system x", 3, "tag"),
    ("source_type: api\nurl: {start}", 2, 'put it in quotes, as in "{start}"'),
    ("source_type: api\nurl: {start}/x", 2, "quotes"),
    (API + "params: {from: {start}}", 3, '"{start}"'),
    (API + "params: {fields: id,name}", 3, "holds a comma"),
    (API + "auth: {type: bearer, token: ${T}}", 3, "quotes"),
    (API + "parse_rule:\n  list_selector: #main li", 4, "comment"),
    (API + "parse_rule:\n  list_selector: div #main", 4, "comment"),
    (API + "parse_rule:\n  list_selector: [1]", 4, '"[1]"'),
    (API + "body: " + "[" * 100_000, 3, "nested more than 50"),
    (API + "body: &a [*a]", 3, "nested more than 50"),
    (API + "body: &a {<<: *a}", 3, "nested more than 50"),
    (API + BOMB, None, "too large with its aliases"),
    (API + MERGE_BOMB, None, "too large with its aliases"),
    (API + "#" * 5_000_000, 1, "larger than 4 MB"),
    (API + "concurrency: ${SEED_UNSET}", 3, "${SEED_UNSET} is not set"),
    (API + "name: ${a-b}", 3, "write $${"),
    (API + "concurrency: 0", 3, "concurrency must be more than 0"),
    (API + "concurrency: many", 3, 'must be a whole number, not "many"'),
    (API + "robots: maybe", 3, "true or false"),
    (API + "name: [a]", 3, "not a list"),
    (API + "retry: 3", 3, "keys and values"),
    (API + "retry: {statuses: [404, 999]}", 3, "599 or less"),
    (API + "timeout: {read: nan}", 3, "timeout.read"),
    (API + "rate_limit: 5", 3, "5/s, 100/min"),
    (API + "rate_limit: 0/s", 3, "not a rate"),
    (API + "timezone: Shanghai", 3, 'did you mean "Asia/Shanghai"'),
    (API + "timezone: ../x", 3, "not a time zone"),
    (API + "timezone: Asia", 3, "not a time zone"),
    (API + "schedule: daily 25:00", 3, "not a schedule"),
    (API + "schedule: every 0m", 3, "not a schedule"),
    (API + "schedule: 0 0 30 2 *", 3, "not a schedule"),
    (API + "source_encoding: klingon", 3, "not an encoding"),
    (API + "task_id: my-source", 3, '"my_source"'),
    (API + "target_dataset: Raw", 3, "schemas of the warehouse"),
    ("source_type: api\nurl:\n- a.json\n- ftp://example.org/a", 4, '"ftp" URLs'),
    ("source_type: api\nurl: file:///a", 2, "plain path"),
    ("source_type: api\nurl: https:/example.org", 2, "and a host"),
    ("source_type: api\nurl: []", 2, "must not be empty"),
    (API + 'headers: {X-A: "a\\r\\nX-B: b"}', 3, "one line"),
    (API + "headers: {a b: c}", 3, "name of a header"),
    (API + "body: {a: 1}\nform: {a: 1}", 4, "not both"),
    (API + "auth: {type: barer, token: t}", 3, 'did you mean "bearer"'),
    (API + "auth: {token: t}", 3, "must be one of bearer, basic, api_key, oauth2, form"),
    (API + "auth: {type: form, url: 'https://a.test/in', fields: {}}", 3, "must not be empty"),
    (API + "proxy: [a.test:8080]", 3, "such as http://host:8080"),
    (API + "render: h1", 3, "true, false or such as {wait_for"),
    (API + "render: {waitfor: h1}", 3, 'did you mean "wait_for"'),
    ("source_type: web_list\nurl: a.html\nrender: true", 3, "not local files"),
    (API + "auth: bearer", 3, "auth"),
    (API + "auth:\n  type: basic\n  username: u\n  pasword: p", 6, 'did you mean "password"'),
    (API + "auth:\n  type: api_key\n  name: k", 3, '"value" is missing from auth'),
    (API + "auth: {type: api_key, name: k, value: v, place: query}", 3, 'unknown key "place"'),
    (API + "paginate: pages", 3, 'did you mean "page"'),
    (API + "paginate: {type: cursor, param: c}", 3, 'needs "selector"'),
    (API + "paginate: page", 3, 'either "param" or a "url"'),
    (API + "paginate: {type: page, url: a.html}", 3, "{page}"),
    (API + "paginate: {type: page, param: p, start: one}", 3, "whole number"),
    (API + "paginate: {type: link_header, param: p}", 3, "no use"),
    (API + "paginate: {type: offset, param: p, size_param: n}", 3, '"size"'),
    (API + "paginate: {type: link_header, stop: known}", 3, '"key"'),
    (API + "incremental: {field: a, param: a}\nmode: replace", 4, "would lose"),
    (API + "duplicates: {keep: first}", 3, '"key"'),
    (API + "key: [a, a]", 3, "listed twice"),
    (API + "partition: {by: day, start: 2024-01-01}", 3, "{start}"),
    (API + "partition: {values: [a]}", 3, "{value}"),
    (DAYS, 2, "nothing fills {start}"),
    (DAYS + "partition: {}", 3, 'needs "by"'),
    (DAYS + "partition: {by: day}", 3, '"start"'),
    (DAYS + "partition: {by: day, start: 2024-02-30}", 3, "not a date"),
    (DAYS + "partition: {by: day, start: 2024-02-02, end: 2024-02-01}", 3, "before its start"),
    (DAYS + "partition: {by: day, start: 2024-02-02, lookback: 7}", 3, "7d"),
    (DAYS + "partition: {by: hour, start: 1800-01-01}", 3, "limit is 1,000,000"),
    (DAYS + "partition: {ids: [1, 999999999999]}", 3, 'raise "size"'),
    (DAYS + "partition: {ids: [9, 1]}", 3, "higher"),
    (DAYS + "partition: {ids: [1]}", 3, "first and the last"),
    (DAYS + "partition: {ids: [1, 9], values: [a]}", 3, "cannot be combined"),
    (DAYS + "partition: {ids: [1, 9], start: 2024-01-01}", 3, 'goes with "by"'),
    (DAYS + "partition: {ids: [1, 9]}\nparams: {a: '{end:%Y}'}", 4, "05d"),
    (API + "partition: {by: day, start: 2024-01-01}\nparams: {a: '{strat}'}", 4, "did you mean {start}"),
    (API + "partition:\n  values:\n    from: a\n    kye: b", 6, 'did you mean "key"'),
    (API + "partition:\n  values:\n  - a\n  - ''", 6, "must not be empty"),
    (API + "params: {a: '{value}'}\npartition: {values: {from: y, key: k}}", 4, 'no source "y"'),
    (API + "params: {a: '{value}'}\npartition: {values: {from: x, key: k}}", 4, "x reads x"),
    (FIELDS + "    - ID", 6, "already a field"),
    (FIELDS + "    - _url", 6, "{name: url, selector: _url}"),
    (FIELDS + "    - {name: a, type: integer}", 6, 'did you mean "int"'),
    (FIELDS + "    - {name: a, selecter: b}", 6, 'did you mean "selector"'),
    (FIELDS + "    - {type: int}", 6, '"name" is missing'),
    (FIELDS + "    - {name: a, regex: '(?<=a)b'}", 6, "look-behind"),
    (FIELDS + "    - {name: a, regex: '(a)\\1'}", 6, "back-references"),
    (FIELDS + "    - {name: a, regex: '(a'}", 6, "unclosed group"),
    (FIELDS + "    - {name: a, max: 100}", 6, 'set its "type"'),
    (FIELDS + "    - {name: a, type: int, max: lots}", 6, "does not fit"),
    (FIELDS + "    - {name: a, type: int, allowed: [1, 2.5]}", 6, "does not fit"),
    (FIELDS + "    - {name: a, type: date, min: 2024-13-01}", 6, "does not fit"),
    (FIELDS + "    - {name: a, type: int, min: 10, max: 9}", 6, "above"),
    (FIELDS + "    - {name: a, type: date, format: YYYY-MM-DD}", 6, "strptime"),
    (FIELDS + "    - {name: a, format: '%Y'}", 6, "type: date"),
    (FIELDS + "    - {name: a, selector: b, value: c}", 6, "keep one"),
    (FIELDS + "    - {name: a, expr: b + 1}\n    - b", 6, "not a field before this one"),
    (FIELDS + "key: [idd]", 6, 'did you mean "id"'),
    (FIELDS + "incremental: {field: at, param: p}", 6, "the fields are id"),
    (FIELDS + "where: id >", 6, "ends too soon"),
    (FIELDS + "where: id) OR (true", 6, "not valid SQL"),
    (FIELDS + "where: true; DROP TABLE a", 6, "not valid SQL"),
    (FIELDS + 'where: id = "b"', 6, "single quotes"),
    (FIELDS + "checks:\n- id > 0\n- id = = 0", 8, "not valid SQL"),
    (FIELDS + "  detail: {url: '{id}'}", 6, "or for none"),
    (FIELDS + "  detail: {url: '{link}', fields: [b]}", 6, "{link} is not a field"),
    (FIELDS + "  detail: {url: '{id}', feilds: [b]}", 6, 'did you mean "fields"'),
    (FIELDS + "    - {name: a, expr: id}\n  detail: {url: '{a}', fields: [b]}", 7, '"expr" field'),
]

JOIN = "join: {sources: [a, b], key: k}\n"
DATASETS = [
    ("description: x", 1, "has no input"),
    (JOIN + "sql: FROM a", 2, "not both"),
    (JOIN + "inputs: [a]", 2, 'unknown key "inputs"'),
    ("join:\n  key: k\n  sources:\n  - a\n  - nope", 5, 'no source or dataset "nope"'),
    ("join: {sources: [a], key: k}", 1, "two or more"),
    ("join: {sources: [a, b], key: [k, zzz]}", 1, '"zzz" is not a field'),
    ("join: {sources: [a, b], key: only_a}", 1, "b has no field of the join's key"),
    (JOIN + "key: only_a", 2, "key of its join"),
    (JOIN + "time: day", 2, '"day" is not a field'),
    (JOIN + "group_by: [temp]", 2, "_temp"),
    (JOIN + "impute: {fields: [zzz]}", 2, '"zzz" is not a field'),
    (JOIN + "impute: {numeric: linear}", 2, '"time"'),
    (JOIN + "checks: [a_temp > b_tmp]", 2, 'did you mean "b_temp"'),
    ("sql: |\n  SELECT k\n  FROM a\n  WHERE k = = 1\n  ORDER BY k", 4, "not valid SQL"),
    ("sql: |\n  SELECT k\n  FROM nope", 3, 'no source or dataset "nope"'),
    ("sql: DROP TABLE a", 1, "exactly one SELECT"),
    ("sql: SELECT 1; SELECT 2", 1, "exactly one SELECT"),
    ("sql: FROM raw.responses", 1, "cannot be read here"),
    ("sql: FROM d", 1, "d reads d"),
]


def assert_only_error(project, label, line, words):
    [error] = map(str, project.errors)
    assert error.startswith(f"{label}:{line}: " if line else f"{label}:"), error
    assert words in error


@pytest.mark.parametrize(("text", "line", "words"), SOURCES, ids=[words for _, _, words in SOURCES])
def test_a_mistake_in_a_source_names_its_line_and_cause(folder, text, line, words):
    label = folder.write("config/sources/x.yaml", text)
    project = load_project(folder.root)
    assert_only_error(project, label, line, words)
    assert project.sources == {}


@pytest.mark.parametrize(("text", "line", "words"), DATASETS, ids=[words for _, _, words in DATASETS])
def test_a_mistake_in_a_dataset_names_its_line_and_cause(folder, text, line, words):
    folder.source("a", "file", "a.csv", parse_rule={"fields": ["k", "temp", "only_a"]})
    folder.source("b", "file", "b.csv", parse_rule={"fields": ["k", "temp"]})
    label = folder.write("config/datasets/d.yaml", text)
    project = load_project(folder.root)
    assert_only_error(project, label, line, words)
    assert (list(project.sources), project.datasets) == (["a", "b"], {})
