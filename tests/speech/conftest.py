"""Real models, the smallest there are, loaded once."""

import itertools

import pytest
import soundfile

from audio_pipeline import audio, read
from audio_pipeline.files import package_file
from audio_pipeline.speech import models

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
    from audio_pipeline.speech.diarize import Diarizer

    return Diarizer(models.choose_segmentation("whisperx"), models.choose_speaker("resemblyzer"), "cpu")


@pytest.fixture(scope="session")
def transcriber():
    from audio_pipeline.speech.transcribe import Transcriber

    return Transcriber(models.choose_asr("tiny", "cpu"), "cpu")


@pytest.fixture(scope="session")
def aligner(transcriber):
    return transcriber.aligner("en")
