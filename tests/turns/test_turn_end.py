from dataclasses import replace
from random import Random

import numpy as np
import pytest
from sklearn import metrics

from audio_pipeline.correction.simulation.recognisers import joined, recognised
from audio_pipeline.errors import ModelError
from audio_pipeline.transcript import Transcript, Word
from audio_pipeline.turns.arrays import save_arrays
from audio_pipeline.turns.turn_end import SHIPPED_VOICE
from audio_pipeline.turns.turn_end.dataset import PAUSES, TASKS, Examples
from audio_pipeline.turns.turn_end.inputs import encode, encode_pauses
from audio_pipeline.turns.turn_end.metrics import best_f_threshold, cautious_threshold, measures
from audio_pipeline.turns.turn_end.model import TurnEndModel
from audio_pipeline.turns.turn_end.study import study
from audio_pipeline.turns.turn_end.syntax import Syntax, tagger
from audio_pipeline.turns.turn_end.timing import ctc_aligned
from tests.made_up import conversation


@pytest.fixture(scope="module")
def meetings():
    return [Examples.of(conversation(seed, 2500)) for seed in range(3)]


@pytest.fixture(scope="module")
def model():
    return TurnEndModel.load()


def test_labels_worked_out_by_hand():
    words = [
        *(Word("Ready.", 0, 1, "A", 0), Word("Shall", 1, 2, "A", 0), Word("we?", 2, 5, "A", 0)),
        *(Word("Never.", 3, 4, "C", 1), Word("Mm-hmm.", 5.1, 5.3, "C", 2), Word("Gladly.", 5.6, 6, "B", 3)),
    ]
    examples = Examples.of(Transcript("x", tuple(words)))
    chosen = {
        task: [examples.words.tokens[row] for row in np.flatnonzero(examples.labels.asked(task))] for task in TASKS
    }
    assert [examples.words.tokens[row] for row in np.flatnonzero(examples.labels.take)] == ["never", "we"]
    assert "mm-hmm" not in chosen["all_words"]
    assert chosen["pause_500"] == ["never", "we", "gladly"]
    assert (chosen["silence_100"], chosen["silence_250"]) == (["we", "gladly"], ["gladly"])


def test_the_shipped_model_on_ami_test(ami_test, model):
    assert not any(map(model.has_met, ami_test))
    scores = study(model, [Examples.of(transcript) for transcript in ami_test.values()]).scores
    assert (scores["all_words"]["words"], scores["all_words"]["takes"]) == (84639, 4210)
    assert scores["all_words"]["f_take"] > 0.47
    assert all(scores[task]["false_alarm_cut"] > 0.5 for task in PAUSES)


@pytest.mark.parametrize("least_gap", [0, 0.11], ids=["WhisperX's times", "ours"])
def test_the_shipped_model_on_a_simulated_recogniser_s_words(ami_test, model, least_gap):
    heard = [joined(recognised(one.words, Random(0)), least_gap) for one in list(ami_test.values())[:4]]
    conversations = [Examples.of(Transcript("", words, language="en")) for words in heard]
    assert all(ctc_aligned(examples.words).mean() > 0.9 for examples in conversations)
    assert ctc_aligned(Examples.of(ami_test["IS1009a"]).words).mean() < 0.01
    scores = study(model, conversations).scores
    assert all(scores[task]["f_take"] > scores[task]["models"]["always_take"]["f_take"] + 0.1 for task in PAUSES)


def test_our_own_times_count_as_an_aligners_though_most_words_touch():
    words = (Word("so", start := n * 0.3 + n // 5 * 0.25, start + 0.3, "A") for n in range(200))
    assert ctc_aligned(Examples.of(Transcript("", tuple(words), language="en")).words)[20:].all()


@pytest.mark.parametrize("task", ["all_words", *PAUSES])
def test_changing_the_future_and_the_punctuation_changes_no_prediction(model, task):
    whole, wait = conversation(words=400), PAUSES.get(task, 0)
    examples = Examples.of(whole)
    before = model.odds(examples, [task])[task] - model.thresholds(examples, task)
    asked = np.flatnonzero(examples.labels.asked(task))
    assert before[asked].std() > 0.3
    for row in asked[:: len(asked) // 8]:
        now = examples.words.end[row] + wait
        past = [replace(w, text=w.text.strip(".,?").upper(), utterance=0) for w in whole.words if w.end <= now]
        under_way = [replace(w, text="zebra?", end=now + 3) for w in whole.words if w.start < now < w.end]
        changed = Examples.of(replace(whole, words=(*past, *under_way, Word("No.", now, now + 1, "newcomer"))))
        after = model.odds(changed, [task])[task] - model.thresholds(changed, task)
        assert after[row] == pytest.approx(before[row], abs=2e-3)


def test_numpy_gives_what_the_trained_network_does(meetings, tmp_path):
    import torch

    from audio_pipeline.turns.turn_end.network import Network, train_model

    train, dev = meetings[:2]
    save_arrays(tmp_path / "own.npz", train_model([train], [], [dev], 12, "cpu").arrays)
    arrays = TurnEndModel.load(tmp_path / "own.npz").arrays
    # Released models hold several networks, so this one gets a second.
    model = TurnEndModel(
        {name: np.concatenate([own, own * 0.9]) if "." in name else own for name, own in arrays.items()}
    )
    vocabulary = {word: number for number, word in enumerate(model.arrays["words"])}
    now, side, size = encode(dev.words, vocabulary), dev.words.sides[0], len(dev.order)
    later = encode_pauses(dev.words, vocabulary, np.arange(size), np.full(size, 0.25))
    tokens, timing, *after = (torch.from_numpy(x[side]) for x in (now.tokens, now.timing, later.tokens, later.timing))
    network = Network(len(vocabulary), timing, after[1]).eval()
    votes = []
    for member in range(2):
        network.load_state_dict({name: torch.from_numpy(model.arrays[name][member]) for name in network.state_dict()})
        with torch.no_grad():
            answers, pauses = network(tokens[None], timing[None], torch.arange(len(side)), after)
        votes.append(torch.stack([answers[:, 0], answers[:, 1], pauses[:, 1]]))
    ours = model.odds(dev, TASKS)
    for task, theirs in zip(("all_words", "boundaries", "pause_250"), torch.stack(votes).mean(0), strict=True):
        np.testing.assert_allclose(ours[task][side], theirs, atol=1e-3, equal_nan=False)
    assert model.has_met(dev.recording) and np.median(ours["all_words"]) < -1
    assert metrics.roc_auc_score(dev.labels.take, ours["all_words"]) > 0.85


def test_cross_validation_finds_planted_prosody(meetings, model, monkeypatch):
    monkeypatch.setattr("audio_pipeline.turns.turn_end.study.PAPER_TASKS", ["all_words"])
    random, conversations = np.random.default_rng(0), []
    for examples in meetings[:2]:
        noise = {name: random.normal(size=len(examples.order)) for name in model.voice.names}
        conversations.append(
            replace(examples, prosody=noise | {"f0_slope": noise["f0_slope"] - 4 * examples.labels.take})
        )
    found = study(model, conversations, folds=2)
    words = found.scores["all_words"]
    f = {name: rival["f_take"] for name, rival in words["models"].items()}
    assert f["majority"] == 0 and f["intensity"] < 0.2 < f["syntax"] < 0.7
    assert min(f["f0"], f["all"], f["one_rule"], f["tree"], words["f_take"]) > 0.7 > f["without_prosody"]
    assert found.voice.recordings.tolist() == ["made-up-0", "made-up-1"]


def test_a_dialogue_models_shifts_count_as_far_as_they_help_on_dev(meetings, model):
    """Dev and test have the same words and other shifts, so that both have the same best threshold."""
    random, meeting = np.random.default_rng(0), meetings[0]

    def scores(on_test, on_dev, noise=1):
        test, dev = (replace(meeting, shifts=random.normal(n * meeting.labels.take, noise)) for n in (on_test, on_dev))
        return study(model, [test], dev=[dev]).scores["all_words"]

    control, telling = scores(0, 0, noise=0)["f_take"], scores(5, 5)
    assert scores(0, 0)["f_take"] == pytest.approx(control, abs=0.03)
    assert scores(5, 0)["f_take"] < control + 0.1 < control + 0.3 < telling["f_take"]
    alone = study(model, meetings[:1]).scores["all_words"]["f_take"]
    assert telling["models"]["without_dialogue_model"]["f_take"] == alone


def test_n_grams_are_counted_on_other_conversations_only(meetings):
    prior = Syntax(meetings).columns(np.array([True, True, False]))["word_prior"]
    overall = np.concatenate([examples.labels.boundary for examples in meetings[:2]]).mean()
    ends = meetings[1].labels.boundary[np.array(meetings[1].words.tokens) == "logo"]
    assert 0 < ends.mean() < 1
    assert prior[meetings[0].words.tokens.index("logo")] == pytest.approx((ends.sum() + 3 * overall) / (len(ends) + 3))


def test_taggers():
    assert [tagger("en")(word) for word in ("the", "quickly", "")] == ["DT", "RB", ""]
    assert [tagger("de")(word) for word in ("und", "haus")] == ["KON", "NN"]


def test_measures_and_thresholds_against_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.random(2000) < 0.4
    scores = (random.normal(size=2000) + 2 * truth).round(1)
    taken = scores >= best_f_threshold(scores, truth)
    found = measures(truth, taken)
    assert found["f_take"] == pytest.approx(max(metrics.f1_score(truth, scores >= cut) for cut in np.unique(scores)))
    assert found["kappa"] == pytest.approx(metrics.cohen_kappa_score(truth, taken))
    assert found["false_alarms"] == pytest.approx(1 - metrics.precision_score(truth, taken))
    assert measures(truth, scores >= cautious_threshold(scores, truth))["false_alarms"] < 0.3
    assert measures(truth, np.zeros(2000, bool))["tte"] is None


def test_a_file_that_is_another_model_is_named():
    with pytest.raises(ModelError, match="is not a turn-end model"):
        TurnEndModel.load(SHIPPED_VOICE)


def test_leaving_out_the_words_that_are_not_asked_about_changes_no_answer(model):
    examples = Examples.of(conversation(words=300))
    every, asked = model.odds(examples, TASKS), model.odds(examples, TASKS, only_asked=True)
    for task in TASKS:
        rows = examples.labels.asked(task)
        np.testing.assert_allclose(asked[task][rows], every[task][rows], atol=1e-5, equal_nan=False)
    assert np.isnan(asked["pause_500"]).mean() > 0.5
