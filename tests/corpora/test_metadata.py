"""The CSV of speakers, people, roles and splits."""

import pytest

from audio_pipeline import InputError
from audio_pipeline.corpora.metadata import About, find_metadata, read_metadata

CLEAN = "recording,speakers,speaker,person,role\na,2,D,ann,doctor\na,2,P,bob,patient\nb,3,,,\n"
PEOPLE = {"D": {"person": "ann", "role": "doctor"}, "P": {"person": "bob", "role": "patient"}}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffOur study\r\n\r\n" + CLEAN.replace(",", ";").replace("\n", "\r\n;;;;\r\n"),
        "File Name\tNumber of speakers\tLabel\tParticipant\tROLE\na\t2.0\tD\tann\tdoctor\n\t\tP\tbob\tpatient\nb\t3\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "people.csv").write_text(text, encoding="utf-8", newline="")
    assert read_metadata(find_metadata(tmp_path)) == {"a": About(2, None, PEOPLE), "b": About(3)}


def test_a_person_is_the_same_however_typed_and_a_number_may_be_unknown(tmp_path):
    text = "recording,speakers,person\na,NA,Zoë Lee\nb,2,zoe\u0308\xa0 LEE\n"
    (tmp_path / "people.csv").write_text(text, encoding="utf-8")
    people = {"1": {"person": "Zoë Lee"}}
    assert read_metadata(tmp_path / "people.csv") == {"a": About(None, None, people), "b": About(2, None, people)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("recording,speakers\na,two", "line 2: speakers is 'two'"),
        ("recording,speakers\na,0", "line 2: the number of speakers is 0"),
        ("recording,speakers\na,2\na,3", "line 3: speakers is 3 here and 2"),
        ("recording,split\na,trian", "did you mean train"),
        ("name,age\nann,30", "no header row"),
    ],
)
def test_a_wrong_cell_is_named(tmp_path, text, cause):
    (tmp_path / "people.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_metadata(tmp_path / "people.csv")


def test_other_tables_are_passed_over_and_two_are_ambiguous(tmp_path):
    (tmp_path / "budget.csv").write_text("item,cost\ntape,3")
    (tmp_path / "talk.csv").write_text("recording,speaker,role,start,end,text\na,D,doctor,0,1,hello")
    assert find_metadata(tmp_path) is None
    for name in ("people.csv", "people old.csv"):
        (tmp_path / name).write_text(CLEAN)
    with pytest.raises(InputError, match="name one with --metadata"):
        find_metadata(tmp_path)


def test_people_who_are_not_known_are_not_one_person(tmp_path):
    rows = "recording,speaker,person,seniority\na,A,NA,PhD\na,B,Na,phd.\nb,NA,n/a,NA\n"
    (tmp_path / "people.csv").write_text(rows)
    found = read_metadata(tmp_path / "people.csv")
    assert found["a"].people == {"A": {"seniority": "PhD"}, "B": {"person": "Na", "seniority": "PhD"}}
    assert found["b"].people == {}
