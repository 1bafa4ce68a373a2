"""Which terms are put to the recogniser, and how they go into its words."""

import pytest

from audio_pipeline import InputError
from audio_pipeline.speech.recognition.hypothesis import Hypothesis
from audio_pipeline.speech.recognition.vocabulary import read_terms, with_terms


def revised(text, terms, gain=0.0):
    words = text.split()
    one = Hypothesis(None, "en", words, [0.6] * len(words), times=[(n, n + 1) for n in range(len(words))])
    return with_terms(one, terms, lambda *_: gain)


def test_the_recogniser_is_not_asked_about_a_term_that_cannot_win():
    one, asked = Hypothesis(None, "en", ["take", "resubastatin"], [0.6, 0.6]), []
    for most, word in (-50, "resubastatin"), (0, "rosuvastatin"):
        found = with_terms(one, ["rosuvastatin"], lambda *span: asked.append(span) or 0, lambda *_, most=most: most)
        assert found.words == ["take", word] and len(asked) == (word == "rosuvastatin")


@pytest.mark.parametrize(
    ("written", "terms", "right"),
    [
        ("I take Ramapril, daily.", ["ramipril"], "I take ramipril, daily."),
        ("Met foreman helps.", ["metformin"], "Metformin helps."),
        ("Is it Sofia's?", ["Sophia"], "Is it Sophia's?"),
        ("We saw Anna Rues today", ["Ana Ruiz"], "We saw Ana Ruiz today"),
        ("Two headaches a week", ["headache"], "Two headaches a week"),
        ("Kristin and Kirsten came", ["Kirsten", "Kristin"], "Kristin and Kirsten came"),
        ("Nothing sounds like it", ["Okonkwo"], "Nothing sounds like it"),
    ],
)
def test_a_term_replaces_what_sounds_like_it(written, terms, right):
    found = revised(written, terms)
    assert " ".join(found.words) == right
    assert len(found.times) == len(found.confidence) == len(found.words)
    assert (found.times[0][0], found.times[-1][1]) == (0, len(written.split()))


def test_the_audio_has_the_last_word():
    assert revised("I take Ramapril", ["ramipril"], gain=-40).words[-1] == "Ramapril"


def test_a_list_reads_alike_however_it_was_saved(tmp_path):
    path = tmp_path / "terms.txt"
    for encoding in "utf-8", "utf-8-sig", "utf-16":
        path.write_text("Zoë  Kerr \r\n\r\nramipril;\r\nramipril, ramipril\r\n---", encoding, newline="")
        assert read_terms(path) == ("Zoë Kerr", "ramipril")
    for text, cause in ("a sentence that goes on " * 9, "one term a line"), ("\n", "no terms"):
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            read_terms(path)
