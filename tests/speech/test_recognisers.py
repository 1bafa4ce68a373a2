"""Parakeet itself, both recognisers' terms and confidence, and the choice between them."""

import sys
from itertools import pairwise, product

import numpy as np
import pytest

from audio_pipeline import ModelError, Segment, audio
from audio_pipeline.audio import RATE
from audio_pipeline.hub import Model
from audio_pipeline.levels import file_power
from audio_pipeline.scoring import score_recording
from audio_pipeline.speech.backends import whisperx_file
from audio_pipeline.speech.packing import Window
from audio_pipeline.speech.recognition import backends
from audio_pipeline.speech.recognition.backends import Recognisers, choose_asr, choose_listener, default_asr
from audio_pipeline.speech.recognition.languages import by_language
from audio_pipeline.speech.recognition.recognise import recognise
from audio_pipeline.speech.recognition.whisper import as_ctranslate2
from audio_pipeline.speech.recognition.whisper_model import WhisperModel
from audio_pipeline.speech.transcribe import align_words
from audio_pipeline.steps.recipe import load_recipe, make_recipe
from audio_pipeline.transcript.writing import bare


def transcribe(models, sound, segments, language="en", terms=(), aligners=None):
    recognisers = Recognisers([choose_asr(name, "cpu") for name in models], choose_listener(), "cpu", terms)
    recognition = recognise(recognisers, sound, segments, language)
    return align_words(recognition, sound, segments, aligners or {}, recognisers), recognisers.used


def test_parakeet_on_the_call(decoded, speech, reference, aligner):
    heard, used = transcribe(["parakeet", "tiny"], sound := decoded(speech), reference.segments)
    assert used == {"nvidia/parakeet-tdt-0.6b-v3"}
    scores = score_recording(reference, heard, normalize="english")
    assert scores["wer"].rate < 0.1 and scores["cder"].rate < 0.06
    assert all(one.start < one.end <= two.start + 0.011 for one, two in pairwise(heard.words))
    assert all(0 < word.confidence <= 1 for word in heard.words)
    times = aligner.times([word.text for word in heard.words], aligner.emissions(audio.load(sound.mix)))
    assert np.median(np.abs(np.array(times) - [(word.start, word.end) for word in heard.words])) < 0.04


@pytest.mark.parametrize("model", ["parakeet", "tiny"])
def test_words_stay_on_their_side_of_a_shortened_pause(decoded, speech, quick_aligner, model):
    turns = [speech[round(start * RATE) : round(end * RATE)] for start, end in ((10.75, 12.5), (14.35, 17.7))]
    sound = decoded(np.concatenate([turns[0], np.zeros(8 * RATE), turns[1]]))
    segments = Segment(0, 1.75, "A"), Segment(9.75, 13.1, "B")
    heard, _ = transcribe([model], sound, segments, aligners={"en": quick_aligner} if model == "tiny" else {})
    first, second = ([word for word in heard.words if word.speaker == name] for name in "AB")
    assert [bare(word.text) for word in (first[-1], second[0], second[-1])] == ["beep", "and", "chicago"]
    assert first[-1].end < 1.95 and second[0].start > 9.55 and heard.segments == segments


@pytest.mark.parametrize("model", ["parakeet", "tiny"])
def test_a_listed_name_is_spelt_as_listed_and_other_terms_change_nothing(decoded, speech, model):
    sound, segments = decoded(speech[round(12.4 * RATE) : round(17.8 * RATE)]), [Segment(0, 5.4, "A")]
    terms = ["Shiela", "Thessaly", "ramipril", "Chicory", "New Guernsey"]
    plain, listed = (transcribe([model], sound, segments, terms=own)[0].words for own in ((), terms))
    assert "Sheila" in [word.text for word in plain]
    assert [word.text for word in listed] == [word.text.replace("Sheila", "Shiela") for word in plain]


def test_whisper_passes_over_no_term_that_it_could_have_preferred(speech):
    tiny = choose_asr("tiny", "cpu")
    model = WhisperModel(tiny, as_ctranslate2(tiny), "cpu")
    (state,) = model.encode([speech[round(12.4 * RATE) : round(17.8 * RATE)]])
    (decoding,) = model.decode([state], [5.4], "en", verbatim=True, with_rivals=True)
    words, bounds = decoding.text.split(), []
    for index, term in product(range(0, len(words), 3), ["Shiela", "ramipril", "the"]):
        changed, written = [*words[:index], term, *words[index + 1 : index + 3]], words[: index + 3]
        gain = model.log_probability(state, "en", *changed) - model.log_probability(state, "en", *written)
        bounds.append(model.most_gain(decoding, "en", changed, written))
        assert gain <= bounds[-1]
    assert np.median(bounds) < 0


def test_the_aligner_times_words_alike_without_its_skipped_layers(speech, reference, aligner, quick_aligner):
    words = [word.text for word in reference.words]
    whole, quick = (np.array(one.times(words, one.emissions(speech))) for one in (aligner, quick_aligner))
    assert (whole != quick).any() and np.quantile(abs(whole - quick), 0.9) < 0.041


def test_parakeet_invents_nothing(decoded):
    noise = np.pad(np.random.default_rng(0).normal(0, 0.1, 2 * RATE), RATE)
    assert transcribe(["parakeet"], decoded(noise), [Segment(0, 4, "A")])[0].words == ()


def test_each_stretch_is_in_its_own_language(data, tmp_path):
    sound = audio.decode([data / "faults/audio/two-languages.flac"], tmp_path)
    segments = [Segment(0.5, 10.1, "A"), Segment(10.8, 22.4, "B"), Segment(22.9, 31.9, "A")]
    heard, _ = transcribe(["tiny"], sound, segments, None)
    english, french = ({bare(word.text) for word in heard.words if word.speaker == name} for name in "AB")
    assert heard.language == "en" and {"dinner", "yellow", "belly"} <= english and {"mais", "force"} <= french
    assert "yellow" not in french


@pytest.mark.parametrize(("welsh", "stretches"), [(0.6, [(0, "en")]), (0.99, [(0, "en"), (19.5, "cy")])])
def test_a_second_language_must_be_beyond_doubt(decoded, speech, welsh, stretches):
    class Listener:
        languages = ("en", "cy")

        def __call__(self, window: Window, quick=False):
            return np.log([0.99, 0.01] if window.spans[0][0] < 19 else [0.01, 0.99])

    mix, chances = decoded(speech).mix, {"cy": welsh, "en": 1 - welsh}
    assert by_language(mix, [(0, 19), (20, 30)], file_power(mix), Listener(), lambda _: chances) == stretches


@pytest.mark.parametrize(
    ("languages", "device", "name"),
    [({"de"}, "cpu", "parakeet"), ({None}, "cpu", "parakeet"), ({"ja"}, "cpu", "small"), ({"ja"}, "cuda:0", "turbo")],
)
def test_the_default_recogniser(monkeypatch, tmp_path, languages, device, name):
    (tmp_path / "model.bin").touch()
    for finder in "find_model", "find_if_open":
        monkeypatch.setattr(backends, finder, lambda name: Model(name, tmp_path, ""))
    assert name in default_asr(languages, lambda: device).name


def test_corpora_keep_the_papers_recogniser():
    preferred = [one.tables["transcribe"].prefer for one in (load_recipe("demo"), load_recipe("ami"), make_recipe({}))]
    assert preferred == ["whisper", "whisper", None]


def test_without_whisperx_english_is_the_same_and_other_aligners_say_what_to_install(
    decoded, speech, reference, monkeypatch
):
    usual, _ = transcribe(["tiny"], sound := decoded(speech), reference.segments)
    monkeypatch.setitem(sys.modules, "whisperx", None)
    assert transcribe(["tiny"], sound, reference.segments)[0].words == usual.words
    with pytest.raises(ModelError, match=r"pip install .* whisperx"):
        whisperx_file("alignment.py")
