import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audio_pipeline.errors import InputError
from audio_pipeline.formats.table import read_table, write_table


@pytest.fixture
def table(tmp_path):
    def table(text):
        (tmp_path / "a.csv").write_bytes(text.encode())
        return read_table(tmp_path / "a.csv", ["name", "value"])

    return table


@pytest.mark.parametrize(
    "text",
    [
        "name,value\nAna,1234.5\nBo,2.125\n",
        "\ufeffsep=;\r\nName ; VALUE\r\n\r\nAna;1.234,5\r\n;\r\nBo;2,125",
        'My table\n\n,name,value,\n,"Ana","1,234.50",\n,name,value,\n,Bo, 2.125\n,,,\n',
        "name\tvalue\rAna\t1\u202f234,5\rBo\t2,125\r",
        "name,kind,value\nAna,x,1234.5\nBo,y,2.125\nTotal,,1236.625\n",
    ],
)
def test_a_table_as_people_save_it(table, text):
    assert [(row["name"], row.number("value")) for row in table(text)] == [("Ana", 1234.5), ("Bo", 2.125)]


def test_the_word_total_can_be_data(table):
    assert [row["name"] for row in table("name,value\nin,1\ntotal,2\n")] == ["in", "total"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('name,value\nAna,"1,234"', "line 2: value is 1,234, which may be 1234 or 1.234"),
        ("title\n\nname,value\nAna,inf", "line 4: value is 'inf', not a number"),
        ('name,value\n"Ana,1\nBo,2\n', "line 2: a quotation mark opens a cell"),
        ("name,value,Value\nAna,1,2", "line 1: two columns are headed value"),
        ("name\nAna", "no header row with the columns name, value"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(table, text, message):
    with pytest.raises(InputError, match=message):
        [row.number("value") for row in table(text)]


@given(st.lists(st.text("=+-@'\",;\t\n aé1", min_size=1).map(str.strip).filter(bool), max_size=5))
def test_text_stays_text_and_comes_back(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    write_table(path, ["name", "value"], [{"name": text, "value": -1.5} for text in texts])
    with path.open(newline="") as stream:
        assert all(name[0] not in "=+-@" and value in ("value", "-1.5") for name, value in csv.reader(stream))
    assert [row["name"] for row in read_table(path, ["name", "value"])] == texts
