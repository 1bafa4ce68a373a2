"""Real models, the smallest there are, loaded once."""

import itertools

import pytest
import soundfile

from audio_pipeline import audio, read
from audio_pipeline.files import package_file
from audio_pipeline.speech.alignment.backends import choose_aligner, load_aligner
from audio_pipeline.speech.alignment.wav2vec2 import Wav2Vec2
from audio_pipeline.speech.diarization import models
from audio_pipeline.speech.recognition.backends import Recognisers, choose_asr, choose_listener
from audio_pipeline.speech.recognition.recognise import recognise
from audio_pipeline.speech.transcribe import align_words

SAMPLE = package_file("pyannote", "audio/sample/sample.wav")


@pytest.fixture(scope="session")
def speech():
    """Half a minute of two people on the telephone."""
    return audio.load(SAMPLE)


@pytest.fixture(scope="session")
def reference():
    (words,), (turns,) = read(SAMPLE.with_suffix(".stm")), read(SAMPLE.with_suffix(".rttm"))
    return type(words)("talk", words.words, turns.segments, words.timing)


@pytest.fixture(scope="session")
def decoded(tmp_path_factory):
    """Turns samples into what the stages take."""
    folder, numbers = tmp_path_factory.mktemp("audio"), itertools.count()

    def decode(samples, channels=False):
        path = folder / f"{next(numbers)}.wav"
        soundfile.write(path, samples, audio.RATE, "FLOAT")
        return audio.decode([path], path.with_suffix(""), channels=channels)

    return decode


@pytest.fixture(scope="session")
def diarizer():
    from audio_pipeline.speech.diarization.diarize import Diarizer

    return Diarizer(models.choose_segmentation(models.SEGMENTATION), models.choose_speaker("resemblyzer"), "cpu")


@pytest.fixture(scope="session")
def aligner():
    return Wav2Vec2(choose_aligner("en"), "cpu")


@pytest.fixture(scope="session")
def quick_aligner():
    return load_aligner(choose_aligner("en"), "cpu")


@pytest.fixture(scope="session")
def transcriber(quick_aligner):
    whisper = Recognisers([choose_asr("tiny", "cpu")], choose_listener(), "cpu")

    def transcribe(decoded, segments, language, aligner=quick_aligner, timed=False):
        recognition = recognise(whisper, decoded, segments, language, timed=timed)
        return align_words(recognition, decoded, segments, {"en": aligner} if aligner else {}, whisper)

    return transcribe
