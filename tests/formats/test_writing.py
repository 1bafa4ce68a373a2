"""What we write reads back, here and in the programs that it is meant for."""

import json
import re
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audio_pipeline import formats
from audio_pipeline.cli import main
from audio_pipeline.errors import InputError
from audio_pipeline.transcript import Note, Segment, Tier, Transcript, Word
from tests.formats.views import turns

WITH_WORDS = [suffix for suffix in formats.WRITTEN_SUFFIXES if suffix not in (".rttm", ".ca")]
NAMES = [
    "Ana María",
    "mary ann",
    "O'Neil, Zoë",
    "田中",
    "A",
    "a",
    "=R&D <2>",
    "50%20",
    'Dr: "Who"',
    "7",
    "",
    "Date",
    "SP01",
    "UNK",
    "a_b c",
]
TOKENS = [
    "yes",
    "Très",
    "it's",
    '"so"',
    "a,b;",
    "-5",
    "=1+1",
    "'@",
    "<5",
    "a\\ss",
    "0",
    "why?",
    "well,",
    "10:30",
    "&amp;",
    "Note:",
    "-->",
    "12",
    "sp",
]
BRACKETED = [
    "[Music]",
    "(or",
    "so)",
    "xxx",
    "*sighs*",
    "{",
    "<unk>",
    "((",
    "00:01:02",
    "//",
    "a]",
    "&=x",
    "#",
    "-",
    "?",
    "hh",
    "+",
]

HARD = Transcript(
    "my visit é",
    (
        Word("Très", 0.5, 1.0, "Ana María", 0),
        Word("bien", 1.0, 1.0, "Ana María", 0),
        Word('"ok"', 1.0, 3.0, "Ana María", 0, first_pass="Bo"),
        Word("no", 0.8, 1.2, "Bo", 1),
        Word("again", 2.0, 2.5, "Ana María", 2),
    ),
    language="fr",
)


@st.composite
def transcripts(draw, tokens=TOKENS):
    words = []
    for number in range(draw(st.integers(0, 5))):
        speaker, time = draw(st.sampled_from(NAMES)), draw(st.integers(0, 40))
        for token in draw(st.lists(st.sampled_from(tokens), min_size=1, max_size=4)):
            start, time = time, time + draw(st.integers(0, 8))
            words.append(Word(token, start / 8, time / 8, speaker, number))
    return Transcript("a", tuple(words))


def written_and_read(transcript, path):
    formats.write(transcript, path)
    (result,) = formats.read(path)
    return result


@pytest.mark.parametrize("suffix", WITH_WORDS)
@given(data=st.data())
def test_every_word_keeps_its_speaker(tmp_path_factory, suffix, data):
    transcript = data.draw(transcripts(TOKENS if suffix in (".stm", ".ctm") else TOKENS + BRACKETED))
    result = written_and_read(transcript, tmp_path_factory.getbasetemp() / f"a{suffix}")
    assert Counter((w.speaker, w.text) for w in result.words) == Counter((w.speaker, w.text) for w in transcript.words)


def test_json_has_an_entry_to_a_line_whatever_the_words_hold(tmp_path):
    texts = ['a, {"session_id": ', "b, {", "c"]
    formats.write(
        Transcript("x", tuple(Word(text, n, n + 1, "A") for n, text in enumerate(texts))), tmp_path / "x.json"
    )
    lines = (tmp_path / "x.json").read_text().splitlines()[1:-1]
    assert [json.loads(line.removesuffix(","))["words"] for line in lines] == texts


@pytest.mark.parametrize("suffix", [".json", ".csv", ".tsv"])
def test_words_round_trip_exactly(tmp_path, suffix):
    result = written_and_read(HARD, tmp_path / f"a{suffix}")
    assert result == (HARD if suffix == ".json" else replace(HARD, language=None))


@pytest.mark.parametrize("suffix", [".ctm", ".TextGrid", ".eaf", ".cha"])
def test_word_times_survive_to_the_millisecond(tmp_path, suffix):
    result = written_and_read(HARD, tmp_path / f"a{suffix}")
    assert result.timing == "word"
    for word, original in zip(result.words, HARD.words, strict=True):
        assert (word.start, word.end) == pytest.approx((original.start, original.end), abs=0.0011)


@pytest.mark.parametrize("suffix", [".json", ".stm", ".csv", ".TextGrid", ".eaf", ".srt", ".vtt", ".cha", ".exb"])
def test_spread_times_are_not_passed_off_as_measured(tmp_path, suffix):
    result = written_and_read(replace(HARD, timing="utterance"), tmp_path / f"a{suffix}")
    assert result.timing == "utterance"
    assert [(said.start, said.end) for said in result.utterances] == [(0.5, 3), (0.8, 1.2), (2, 2.5)]


@pytest.mark.parametrize("suffix", [".rttm", ".json", ".stm", ".csv", ".TextGrid", ".eaf"])
def test_a_diarization_round_trips(tmp_path, suffix):
    diarization = Transcript("my visit", segments=(Segment(0.1, 2.3, "Ana María"), Segment(1, 4, "Bo")))
    assert written_and_read(diarization, tmp_path / f"my visit{suffix}") == diarization


def test_rttm_names_stay_one_field(tmp_path):
    formats.write(HARD, tmp_path / "a.rttm")
    assert {len(line.split()) for line in (tmp_path / "a.rttm").read_text().splitlines()} == {10}


@pytest.mark.parametrize("transcript", [HARD, Transcript("a")], ids=["hard", "empty"])
def test_praat_and_the_fields_libraries_open_our_tiers(tmp_path, transcript):
    import parselmouth

    pympi, praatio = pytest.importorskip("pympi"), pytest.importorskip("praatio.textgrid")
    formats.write(transcript, grid := tmp_path / "a.TextGrid")
    formats.write(transcript, eaf := tmp_path / "a.eaf")
    names = [name + kind for name in ("Ana María", "Ana María #2", "Bo") for kind in ("", " - words")]
    names = names if transcript.words else ["transcript"]
    assert parselmouth.praat.call(parselmouth.read(str(grid)), "Get number of tiers") == len(names)
    assert list(praatio.openTextgrid(str(grid), includeEmptyIntervals=False).tierNames) == names
    document = pympi.Eaf(str(eaf))
    if transcript.words:
        assert list(document.get_tier_names()) == names
        assert document.get_annotation_data_for_tier("Ana María") == [(500, 3000, 'Très bien "ok"')]


def test_long_utterances_become_readable_cues(tmp_path):
    long = Transcript("a", tuple(Word("word", n, n + 1, "A") for n in range(100)))
    cues = written_and_read(long, tmp_path / "a.srt").utterances
    assert max(len(cue.text) for cue in cues) <= 84
    assert (cues[0].start, cues[-1].end) == (0, 100)


def test_conversation_analysis_layout(tmp_path):
    words = [("Ana", "so", 0, 0.3), ("Ana", "we", 0.45, 0.6), ("Ana", "went", 1.1, 1.5), ("Ana", "home", 1.5, 2)]
    words += [("Bo", "oh", 1.55, 1.9), ("Bo", "why", 3.2, 3.5)]
    formats.write(Transcript("a", tuple(Word(t, start, end, who) for who, t, start, end in words)), tmp_path / "a.ca")
    assert (tmp_path / "a.ca").read_text().splitlines() == [
        "01  Ana:  so (.) we (0.5) went [home]",
        "02  Bo:                        [oh]",
        "03        (1.2)",
        "04  Bo:   why",
    ]


@given(transcripts())
def test_conversation_analysis_layout_loses_no_word(tmp_path_factory, transcript):
    text = formats.render([transcript], tmp_path_factory.getbasetemp() / "a.ca").decode()
    found = Counter(text.replace("[", " ").replace("]", " ").split())
    assert Counter(word.text for word in transcript.words) <= found
    assert text.count("[") == text.count("]")


def test_untimed_text_is_given_no_times(tmp_path):
    (tmp_path / "a.txt").write_text("D: hello there")
    with pytest.raises(InputError, match="has no times"):
        formats.convert(tmp_path / "a.txt", tmp_path / "a.srt")
    for suffix in ".json", ".csv":
        (result,) = formats.read(*formats.convert(tmp_path / "a.txt", tmp_path / f"b{suffix}"))
        assert (result.timing, result.utterances[0].text) == ("none", "hello there")


def test_convert_many_recordings(tmp_path, capsys):
    source, out = tmp_path / "all.stm", tmp_path / "out"
    source.write_text("a 1 A 0 1 one word\n../b 1 B 0 1 two words\n")
    assert main(["convert", str(source), str(tmp_path / "x.srt")]) == 2
    assert "--to srt" in capsys.readouterr().err
    assert main(["convert", str(source), str(out), "--to", "textgrid"]) == 0
    assert sorted(file.name for file in out.iterdir()) == [".._b.TextGrid", "a.TextGrid"]
    assert main(["convert", str(source), str(source)]) == 2
    assert "is an input" in capsys.readouterr().err


def test_convert_writes_over_no_input_and_no_edit(tmp_path, capsys):
    (source := tmp_path / "in" / "sub" / "a.txt").parent.mkdir(parents=True)
    source.write_text("A: one word")
    assert main(["convert", str(tmp_path / "in"), str(source), "--force"]) == 2
    assert "is an input" in capsys.readouterr().err
    command = ["convert", str(source), str(export := tmp_path / "b.txt")]
    assert main(command) == main(command) == 0
    export.write_text("A: an edit")
    assert (main(command), export.read_text()) == (2, "A: an edit")
    assert (main([*command, "--force"]), export.read_text()) == (0, "A: one word\n")


NOTED = Transcript(
    "a",
    (Word("So", 1, 2, "Ana", 0, confidence=0.5), Word("no.", 2, 3, "Ana", 0), Word("Why?", 6, 7, "Bo", 2)),
    notes=(Note("(0.4)", 1, 1, "Ana", 0, 0), Note("[laughs]", 2, 2, "Ana", 0, 1), Note("((nods))", 4, 5, "Bo", 1, 2)),
    tiers=(Tier("gaze", ((0, 1.5, "up"), (2, 3, "at Bo"))), Tier("Questions", ((6, 7, "is this one of them"),))),
)


def test_json_keeps_notes_tiers_and_confidence_out_of_meetevals_way(tmp_path):
    assert written_and_read(NOTED, tmp_path / "a.json") == NOTED
    meeteval = pytest.importorskip("meeteval")
    formats.write(replace(NOTED, notes=(), tiers=()), tmp_path / "b.json")
    (errors,) = meeteval.wer.cpwer(str(tmp_path / "a.json"), str(tmp_path / "b.json")).values()
    assert (errors.errors, errors.length) == (0, 3)


def test_entries_of_speech_are_the_segments(read):
    entries = [
        {"words": "so", "start_time": 1, "end_time": 2},
        {"words": "", "speech": True, "start_time": 0, "end_time": 1.5},
    ]
    assert read("a.json", json.dumps([entry | {"speaker": "A"} for entry in entries])).segments == (
        Segment(0, 1.5, "A"),
    )


@pytest.mark.parametrize("suffix", [".txt", ".docx", ".eaf", ".TextGrid", ".cha", ".exb", ".csv", ".srt", ".vtt"])
def test_notes_keep_their_places(tmp_path, suffix):
    result = written_and_read(NOTED, tmp_path / f"a{suffix}")
    assert [word.text for word in result.words] == ["So", "no.", "Why?"]
    assert [(n.text.strip("&=[]()"), n.speaker, n.before) for n in result.notes] == [
        ("0.4", "Ana", 0),
        ("laughs", "Ana", 1),
        ("nods", "Bo", 2),
    ]
    assert result.tiers == (NOTED.tiers if suffix in (".eaf", ".TextGrid", ".exb") else ())


@pytest.mark.parametrize("suffix", [".txt", ".docx", ".eaf", ".TextGrid", ".cha", ".exb"])
def test_speech_without_words_is_shown_and_reads_back_as_none(tmp_path, suffix):
    speech = (Segment(0.9, 3.2, "Ana"), Segment(2, 2.2, "Bo"), Segment(4, 5, "Cy"), Segment(6, 7, "Bo"))
    result = written_and_read(replace(NOTED, segments=speech, notes=()), path := tmp_path / f"a{suffix}")
    assert ([word.text for word in result.words], result.notes) == (["So", "no.", "Why?"], ())
    if suffix == ".txt":
        assert path.read_text() == "Ana: So no.\nCy: [untranscribed]\nBo: Why?\n"
    elif suffix != ".docx":
        assert result.activity == (Segment(1, 3, "Ana"), Segment(4, 5, "Cy"), Segment(6, 7, "Bo"))


@pytest.mark.parametrize("name", ["the old man", "dr. lee", "zoë", "Interview lead", "May", "Ana (mum)"])
@pytest.mark.parametrize("suffix", [".txt", ".srt", ".vtt", ".eaf", ".TextGrid", ".cha", ".exb"])
@pytest.mark.parametrize("timing", ["word", "utterance"])
def test_a_speaker_may_be_given_any_name(tmp_path, suffix, name, timing):
    said = [("SPEAKER_00", "so"), ("SPEAKER_01", "Monday: no."), ("SPEAKER_01", "Yes."), ("SPEAKER_02", "Why?")]
    words = [
        Word(text, 2 * n + k, 2 * n + k + 1, who, n)
        for n, (who, own) in enumerate(said)
        for k, text in enumerate(own.split())
    ]
    formats.write(before := Transcript("a", tuple(words), timing=timing), path := tmp_path / f"a{suffix}")
    # Only the first mention: a tier's name, and not that of its words.
    typed = name.replace(" ", "_") if suffix == ".cha" else name
    path.write_text(re.sub('(?<!\\[")SPEAKER_00', typed, path.read_text(), count=1))
    (after,) = formats.read(path, speakers=before.speakers)
    assert turns(after) == [(name, "so"), *said[1:]]


@pytest.mark.parametrize("suffix", [".eaf", ".TextGrid", ".cha"])
def test_an_edited_utterance_wins_and_either_level_can_be_read(tmp_path, suffix):
    before = Transcript("a", tuple(Word(text, n, n + 0.5, "A") for n, text in enumerate(["we", "want", "to", "go"])))
    formats.write(before, path := tmp_path / f"a{suffix}")
    path.write_text(path.read_text().replace("we want to go", "we went there to"))
    (both,), (words,), (utterances,) = (formats.read(path, level=level) for level in (None, "word", "utterance"))
    assert [(w.text, w.start) for w in both.words if w.text != "there"] == [("we", 0), ("went", 1), ("to", 2)]
    assert (words.words, turns(utterances)) == (before.words, [("A", "we went there to")])


def test_independent_readers_agree_on_chat_word_and_links(tmp_path):
    pylangacq, docx, pympi = map(pytest.importorskip, ("pylangacq", "docx", "pympi"))
    transcript = replace(NOTED, roles=(("Ana", "doctor"),))
    for suffix in ".cha", ".docx", ".eaf":
        formats.write(transcript, tmp_path / f"a{suffix}", media=tmp_path / "my talk.wav")
    chat = pylangacq.read_chat(str(tmp_path / "a.cha"))
    assert chat.words(by_utterance=True) == [["So", "no", "."], ["."], ["Why", "?"]]
    assert [said.time_marks for said in chat.utterances()] == [(1000, 3000), (4000, 5000), (6000, 7000)]
    assert [(one.name, one.role) for one in chat.participants()] == [("Ana", "Doctor"), ("Bo", "Participant")]
    assert "@Media:\ta, audio\n@Comment:\tTo play my talk.wav" in (tmp_path / "a.cha").read_text()
    assert docx.Document(str(tmp_path / "a.docx")).paragraphs[0].text == "[00:00:01] Ana: (0.4) So [laughs] no."
    assert pympi.Eaf(str(tmp_path / "a.eaf")).media_descriptors[0]["RELATIVE_MEDIA_URL"] == "./my talk.wav"


def test_convert_does_not_make_empty_subtitles_of_a_diarization(tmp_path):
    (tmp_path / "a.rttm").write_text("SPEAKER a 1 0 1 <NA> <NA> A")
    with pytest.raises(InputError, match="has no words"):
        formats.convert(tmp_path / "a.rttm", tmp_path / "a.srt")
