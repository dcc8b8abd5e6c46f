"""The table reader, on files as people save them."""

import gzip
import random

import numpy as np
import pytest
from support import BUILD, launch

VECTOR = "asset,alpha\n0700,0.05\nON,-0.25\nNA,1234.5\nBRK/B,2\n"
VECTOR_READ = [["0700", 0.05], ["ON", -0.25], ["NA", 1234.5], ["BRK/B", 2]]
MATRIX_READ = [["", "7203", "6758"], ["7203", 0.5, 0.25], ["6758", 0.25, 2]]


@pytest.fixture
def dump(tmp_path):
    def run(form, content, status=0):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return launch(BUILD / "tests/table_dump", form, path, status=status, errors="replace")

    return run


def cells(done):
    return [line.split("\t") for line in done.stdout.splitlines()]


def labelled(rows):
    return [[label, *map(float, values)] for label, *values in rows]


@pytest.mark.parametrize(
    "content",
    [
        VECTOR,
        gzip.compress(VECTOR.encode()),
        "\ufeff" + VECTOR.replace("\n", "\r\n"),
        VECTOR.replace("\n", "\r"),
        VECTOR.replace("\n", ",,\n,,,\n"),
        VECTOR.replace(",", "\t"),
        VECTOR.replace(",", ";").replace(".", ","),
        VECTOR.replace("1234.5", '"1,234.5"').replace("0.05", "5%"),
        "Expected returns, yearly\n\n" + VECTOR + "\nSource: our own model\n",
        VECTOR.split("\n", 1)[1],
        "Details,Values\n"
        + VECTOR.replace("alpha\n", "alpha\n,(p.a.)\n").replace("-0.25", "0.25-"),
        "name,ticker,alpha,notes\nA Ltd,0700,0.05\nB,ON,-0.25,new\nC,NA,1234.5\nD,BRK/B\u00a0,2\n",
        "0700,ON,NA,BRK/B\n0.05,-0.25,1234.5,2",
    ],
)
def test_every_form_gives_the_same_vector(dump, content):
    assert labelled(cells(dump("vector", content))) == VECTOR_READ


@pytest.mark.parametrize("corner", ["", "ticker", "cov"])
def test_numeric_tickers_are_labels(dump, corner):
    header, *rows = cells(dump("matrix", f"{corner},7203,6758\n7203,0.5,0.25\n6758,0.25,2\n"))
    assert [header, *labelled(rows)] == MATRIX_READ


def test_whole_numbers_without_labels_are_values(dump):
    assert labelled(cells(dump("matrix", "1,0\n0,1\n"))) == [["-", 1, 0], ["-", 0, 1]]


def test_numbers_are_correctly_rounded(dump):
    rng = np.random.default_rng(1)
    values = rng.normal(size=4000) * 10.0 ** rng.integers(-30, 30, 4000)
    texts = [f"{value:.{i % 20}e}" for i, value in enumerate(values)]
    read = [float(row[1]) for row in cells(dump("vector", "\n".join(texts)))]
    assert read == [float(text) for text in texts]


def test_streams_and_text_tables_leave_out_notes(dump):
    states = cells(dump("stream", "My states\n Horizon ;WEALTH\n0,5;2\n\nEnd of the list\n"))
    assert states == [["2", "0.5", "0"]]
    sectors = cells(dump("text", 'Sectors\nticker,sector\nNA,"Oil, gas"\nSource: a list\n'))
    assert sectors == [["ticker", "sector"], ["NA", "Oil, gas"]]


@pytest.mark.parametrize(
    ("form", "content", "words"),
    [
        ("vector", VECTOR.replace("0.05", "NaN"), 'line 2, column 2: "NaN"'),
        ("vector", "id,name,w\nA,A Ltd,NaN\nB,B Ltd,0.1\n", 'line 2, column 3: "NaN"'),
        ("matrix", "id,A,B\nA,oops,0.1\nB,0.1,0.2\n", 'line 2, column 2: "oops"'),
        ("vector", "A,0.1x\nB,0.1\n", 'line 1, column 2: "0.1x"'),
        ("vector", "A,0.o5\nB,0.1\n", "line 1, column 2"),
        ("vector", "A,0.1\nB,0.2\nC\n", "line 3, column 2"),
        ("vector", "A,0.1\nsome words here\nB,0.2\n", "line 2: text interrupts"),
        ("vector", "A,0.1\nA,0.2\n", "repeated from line 1"),
        ("vector", "A,0.1\nB,0.2\nTotal,0.3\n", "sum of the rows"),
        ("vector", "0,05\n1,02\n", "decimal comma"),
        ("vector", "A;1,234\nB;2,345\n", "thousands separator"),
        ("vector", 'A,0.1\n"B,0.2\nC,0.3\n', "line 2: a quotation mark"),
        ("vector", gzip.compress(VECTOR.encode())[:-6], "truncated"),
        ("vector", VECTOR.encode("utf-16"), "UTF-8"),
        ("matrix", gzip.compress(b"1" * 5_000_000), "limit of 4 MiB"),
        ("matrix", gzip.compress(b"1," * 40_000), "more columns than the limit"),
        ("stream", "wealth,horizon\n1,2\n1,inf\n", 'line 3, column 2: "inf"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_damage_is_named(dump, form, content, words):
    assert words in dump(form, content, status=2).stderr


@pytest.mark.parametrize("form", ["vector", "matrix", "text", "stream"])
def test_mutated_files_are_read_or_refused(dump, form):
    rng = random.Random(form)
    for _ in range(40):
        data = bytearray(b'Title\nwealth,horizon,x\n1.5,"2,000.5",3\n4,5e-1,6\n\nThe end\n')
        for _ in range(rng.randint(1, 6)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.randint(0, 6)] = bytes([rng.choice(b',;\t"\n\r .-e9\xff')])
        done = dump(form, bytes(data), status=(0, 2))
        assert done.returncode == 0 or "table.csv" in done.stderr
