from dataclasses import replace

import numpy as np
import pytest

from audio_pipeline.turns.turn_end.dataset import TASKS, Examples
from audio_pipeline.turns.turn_end.model import TurnEndModel
from audio_pipeline.turns.turn_end.study import study
from tests.made_up import conversation


@pytest.fixture(scope="module")
def model():
    return TurnEndModel.load()


@pytest.fixture(scope="module")
def corpus(model):
    found = [Examples.of(conversation(seed, 1600, ("Ann", "Bob"), f"talk{seed}")) for seed in range(4)]
    return [replace(examples, odds=model.odds(examples, TASKS)) for examples in found]


def test_a_corpus_teaches_its_own_turn_ends(model, corpus):
    scores = study(model, corpus, adapting=True).scores["all_words"]
    assert scores["models"]["unadapted"]["f_take"] == study(model, corpus).scores["all_words"]["f_take"]
    assert scores["f_take"] > scores["models"]["unadapted"]["f_take"] + 0.1


@pytest.mark.parametrize("task", ["boundaries", "pause_250", "silence_250"])
def test_a_corpus_sets_the_thresholds_of_the_other_tasks_too(model, corpus, task):
    doubted = [replace(one, odds=one.odds | {task: one.odds[task] - 20}) for one in corpus]
    usual, scores = (study(model, own, adapting=True).scores[task] for own in (corpus, doubted))
    assert scores["models"]["unadapted"]["f_take"] == 0
    assert scores["f_take"] == usual["f_take"] > scores["models"]["always_take"]["f_take"] - 0.1


def test_a_recording_is_adapted_by_neither_its_labels_nor_its_future(model, corpus):
    whole = conversation(0, 1600, ("Ann", "Bob"), "talk0")
    now = whole.words[800].end
    begun = Examples.of(replace(whole, words=tuple(word for word in whole.words if word.start < now)))
    changed = replace(begun, labels=replace(begun.labels, take=~begun.labels.take))
    before, after = (study(model, [first, *corpus[1:]], adapting=True) for first in (corpus[0], changed))
    past = (begun.words.end <= now).sum()
    assert after.probabilities[0][:past] == pytest.approx(before.probabilities[0][:past], abs=1e-3)
    assert np.array_equal(after.predictions[0][:past], before.predictions[0][:past])
    assert after.probabilities[1] != pytest.approx(before.probabilities[1], abs=1e-2)


def test_prosody_is_learnt_where_every_recording_has_it(model, corpus):
    def f_take(conversations):
        return study(replace(model, voice=None), conversations, adapting=True).scores["all_words"]["f_take"]

    unvoiced = [np.full(len(one.order), np.nan) for one in corpus]
    heard = [
        replace(one, prosody={"intensity_slope": -9.0 * one.labels.take, "f0_slope": missing})
        for one, missing in zip(corpus, unvoiced, strict=True)
    ]
    assert f_take(heard) > f_take(corpus) + 0.03
    assert f_take([corpus[0], *heard[1:]]) == f_take(corpus)


def test_too_few_turn_ends_change_nothing(model, corpus):
    assert study(model, corpus[:2], adapting=True).scores == study(model, corpus[:2]).scores
