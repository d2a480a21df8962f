"""`seed sql` prints what is stored, and nothing that a terminal or a spreadsheet would act on."""

import csv
import io
import json
import os
import pty
import signal
import subprocess
from contextlib import suppress
from decimal import Decimal

import pytest
from click.testing import CliRunner

from seed_assets.cli.main import main
from tests.support.folder import BIN

ESCAPES = "SELECT 'a' || chr(27) || ']0;x' || chr(7) || chr(155) || chr(8238) AS t"


@pytest.fixture
def sql(folder, monkeypatch):
    folder.write("config/settings.yaml", "timezone: Asia/Shanghai\n")
    folder.csv("towns", "town,people\n北京,2024\nOslo,7\n")
    (folder.root / "data/state").mkdir(parents=True)
    monkeypatch.setenv("SEED_HOME", str(folder.root))

    def run(*words, status=0, input=None):
        result = CliRunner().invoke(main, ["sql", *words], input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


def start(folder, *words, stdout=subprocess.PIPE):
    command = [BIN / "seed", "sql", *words]
    return subprocess.Popen(command, cwd=folder.root, env=folder.env, stdout=stdout, stderr=subprocess.PIPE)


def in_terminal(folder, *words):
    ours, theirs = pty.openpty()
    shown = b""
    with start(folder, *words, stdout=theirs), os.fdopen(ours, "rb", buffering=0) as screen:
        os.close(theirs)
        with suppress(OSError):
            while part := screen.read(65536):
                shown += part
    return shown.decode()


def test_a_table_lines_up_wide_characters_and_numbers(sql, folder):
    folder.collect("towns")
    assert sql("SELECT town, people, NULL::TEXT AS note FROM sources.towns ORDER BY people").splitlines() == [
        "town  people  note",
        "----  ------  ----",
        "Oslo       7  NULL",
        "北京    2024  NULL",
    ]


def test_a_pipe_gets_every_row_and_a_terminal_says_what_it_leaves_out(sql, folder):
    assert len(sql("FROM range(25000)").splitlines()) == 25_002
    assert len(json.loads(sql("--json", "FROM range(25000)"))) == 25_000
    shown = in_terminal(folder, "SELECT repeat('x', 500) FROM range(25000)")
    assert (shown.count("x…"), "The first 200 rows" in shown) == (200, True)


def test_json_keeps_values_exact_and_repeated_names_apart(sql):
    query = """SELECT 9007199254740993 AS a, 1.10 AS a, 'nan'::DOUBLE AS f, '=1' AS t, [1.5::DOUBLE] AS l,
        TIMESTAMPTZ '2024-01-01 08:00' AS seen"""
    assert json.loads(sql("--json", query), parse_float=Decimal) == [
        {
            "a": 9007199254740993,
            "a_2": Decimal("1.10"),
            "f": None,
            "t": "=1",
            "l": [1.5],
            "seen": "2024-01-01T00:00:00Z",
        }
    ]
    assert json.loads(sql("--json", "SELECT 1 WHERE false")) == []


def test_csv_holds_no_formula_and_leaves_numbers_alone(sql):
    output = sql("--csv", """SELECT '=1+1' AS "@head", -5 AS n, 'a,"b"' || chr(10) || 'c' AS t, NULL AS z""")
    assert list(csv.reader(io.StringIO(output))) == [["'@head", "n", "t", "z"], ["'=1+1", "-5", 'a,"b"\nc', ""]]


def test_collected_text_sends_no_escape_to_a_terminal(sql, folder):
    failed = sql(f"SELECT error(t) FROM ({ESCAPES})", status=1)
    for shown in (sql(ESCAPES), sql("--json", ESCAPES), failed, in_terminal(folder, "--csv", ESCAPES)):
        assert "]0;x" in shown
        assert not set(shown) & set("\x1b\x07\x9b\u202e")
    assert json.loads(sql("--json", ESCAPES)) == [{"t": "a\x1b]0;x\x07\x9b\u202e"}]


@pytest.mark.parametrize("query", ["SHOW ALL TABLES", "DESCRIBE sources.towns", "SELECT 1; SELECT 'name';"])
def test_statements_other_than_one_select_print_too(sql, query):
    assert "name" in sql("-", input=query)


@pytest.mark.parametrize(
    ("query", "status", "words"),
    [
        ("SELEC 1", 2, "syntax"),
        ("FROM nope", 2, "nope"),
        (" ", 2, "empty"),
        ("DROP VIEW sources.towns", 1, "read-only"),
    ],
)
def test_a_bad_query_is_a_plain_error(sql, query, status, words):
    assert words in sql(query, status=status)


def test_a_closed_pipe_ends_quietly(sql, folder):
    with start(folder, "--csv", "FROM range(100000)") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_ctrl_c_ends_a_query_without_a_traceback(sql, folder):
    with start(folder, "--csv", "SELECT sum(range) AS total FROM range(20000000000)") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGINT)
