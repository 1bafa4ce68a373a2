"""Naming and linking, on planted voices."""

import numpy as np
import pytest

from audio_pipeline import Segment
from audio_pipeline.speech.diarization.clustering import Weights
from audio_pipeline.speech.diarization.stretches import unit
from audio_pipeline.speech.diarization.voices import VoicePrint, link, name_speakers, print_clips

PEOPLE = np.random.default_rng(0).normal(size=(6, 128))


@pytest.fixture
def heard():
    random = np.random.default_rng(1)
    return lambda person, clips=20: VoicePrint.of(unit(PEOPLE[person] + 0.8 * random.normal(size=(clips, 128))))


@pytest.fixture(scope="module")
def limits():
    return Weights.load().voices.tolist()


def test_a_stranger_stays_unnamed_and_a_name_is_given_once(heard, limits):
    speakers = {"a": heard(0), "b": heard(1), "c": heard(2), "a again": heard(0)}
    names = name_speakers(speakers, {"Ana": [heard(0)], "Bo": [heard(1)], "absent": [heard(3)]}, limits)
    assert sorted((label[0], name) for label, name in names.items()) == [("a", "Ana"), ("b", "Bo")]


def test_a_voice_at_another_microphone_is_named_if_one_sample_leads_by_far():
    limits, axes = [[0, -0.2, -1, 0.6]], np.eye(7)
    known = {name: [VoicePrint(0.7 * axes[index], 1000)] for index, name in enumerate("abcd")}
    far = {"x": VoicePrint(0.7 * (0.7 * axes[0] + 0.71 * axes[6]), 1000)}
    assert name_speakers(far, known, limits) == {"x": "a"} and name_speakers(far, {"a": known["a"]}, limits) == {}


def test_the_likest_setting_tells_who_is_who_but_names_no_stranger():
    limits, axes = [[0, -0.2, -1, 0.6]], np.eye(8)

    def voice(person, line):
        return VoicePrint(0.7 * unit(np.array([axes[person] + line * axes[7]]))[0], 1000)

    known = {name: [voice(person, 0), voice(person, 1.5)] for person, name in enumerate("abcd")}
    on_the_line = {"x": voice(0, 1.5), "stranger": voice(5, 1.5)}
    assert name_speakers(on_the_line, {name: own[:1] for name, own in known.items()}, limits) == {}
    assert name_speakers(on_the_line, known, limits) == {"x": "a"}
    assert name_speakers({"stranger": on_the_line["stranger"]}, {"a": known["a"]}, limits) == {}


def test_one_voice_under_two_names_gets_neither(heard, limits):
    sample = [heard(0)]
    assert name_speakers({"a": heard(0)}, {"Ana": sample, "Anna": sample}, limits) == {}


def test_links_join_recordings_but_not_two_speakers_of_one_nor_the_nearly_silent(heard, limits):
    prints = {(1, "a"): heard(0), (1, "b"): heard(1), (2, "a"): heard(2), (2, "b"): heard(0), (3, "a"): heard(1, 3)}
    assert link(prints, limits) == [[(1, "a"), (2, "b")]]
    assert link({(1, "a"): heard(4), (1, "b"): heard(4)}, limits) == []


def test_a_print_is_taken_where_nobody_else_talks():
    speech = Segment(0, 10, "a"), Segment(4, 6, "b")
    assert print_clips(speech, "a") == [(0, 2), (2, 4), (6, 8), (8, 10)] and print_clips(speech, "b") == []
