import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon, pdist, squareform

from audio_pipeline import corpora
from audio_pipeline.transcript import Segment
from audio_pipeline.turns.styles import histograms, ngram
from audio_pipeline.turns.styles.sides import Conversation, Sides
from audio_pipeline.turns.styles.study import study


@pytest.fixture(scope="module")
def bmr(unpacked):
    sources = corpora.sources(corpora.load("icsi"), unpacked("icsi_nxt"))
    recordings = [one for source in sources if source.name.startswith("Bmr") for one in source.read()]
    return [Conversation.of(recording.reference, recording.people) for recording in recordings]


def test_distances_equal_scipy_context_by_context():
    counts = np.random.default_rng(0).integers(0, 4, (5, 16, 2), np.int32)
    frequency = counts.sum(axis=2) / counts.sum(axis=(1, 2))[:, None]
    models = np.where(counts.any(axis=2, keepdims=True), counts, 1)
    for (one, other), distance in np.ndenumerate(ngram.distances(counts)):
        each = jensenshannon(models[one], models[other], base=2, axis=1) ** 2
        assert distance == pytest.approx(np.sqrt(each @ (frequency[one] + frequency[other]) / 2), abs=1e-3)


@pytest.mark.parametrize(("sides", "spread"), [(12, 1), (600, 1), (600, 0)])
def test_scaling_recovers_planted_points(sides, spread):
    points = np.random.default_rng(0).normal(0, spread, (sides, 3))
    np.testing.assert_allclose(pdist(ngram.scale(squareform(pdist(points)), 5)), pdist(points), atol=1e-6)


def test_icsi_bmr(bmr):
    scores = study(bmr).scores
    assert (scores["sides"], scores["people"]) == (197, 15)
    assert scores["majority"] < 0.2 < 0.45 < scores["paper"] < scores["paper_mds"] < 0.8 <= scores["best_side_by_side"]
    assert scores["best"] >= 0.8
    assert scores["within"]["distance"] < scores["between"]["distance"]
    entropy = scores["cross_entropy"]
    assert entropy["person"] < entropy["everybody"] < entropy["own_last_frame"]


def test_a_shortlist_seldom_changes_who_is_identified(bmr, monkeypatch):
    people = (sides := Sides.of(bmr)).trait("person")
    among_all = histograms.identify(sides, people)[0]
    monkeypatch.setattr(histograms, "_SHORTLIST", 4)
    assert np.mean(histograms.identify(sides, people)[0] == among_all) > 0.95


@pytest.mark.parametrize("folds", [200, 3])
def test_a_meetings_own_labels_do_not_reach_its_guesses(folds, monkeypatch):
    monkeypatch.setattr(histograms, "_FOLDS", folds)

    def meeting(seed):
        """Each person has talkspurts of a typical length."""
        random, time, activity = np.random.default_rng(seed), 0.0, []
        for who in random.integers(3, size=200).tolist():
            activity.append(Segment(time + 0.3, time := time + 0.3 + random.lognormal(who - 1, 0.5), "ABC"[who]))
        return Conversation(str(seed), tuple(activity), {name: {"person": f"person {name}"} for name in "ABC"})

    sides = Sides.of([meeting(seed) for seed in range(6)])
    people, held = sides.trait("person"), sides.meeting == 3
    lied = np.where(held, "nobody", people)
    for honest, misled in zip(histograms.identify(sides, people), histograms.identify(sides, lied), strict=True):
        assert honest[held].tolist() == misled[held].tolist() == people[held].tolist()


def test_tiny_conversations_with_and_without_known_people():
    activity = (Segment(0, 0.04, "A"), Segment(0.1, 0.3, "B"))
    assert "best" not in study([Conversation("a", activity), Conversation("b", activity[:1])]).scores
    people = {"A": {"person": "ann"}, "B": {"person": "bob"}}
    found = study([Conversation("a", activity, people), Conversation("b", activity, people), Conversation("c", ())])
    assert (found.scores["sides"], found.scores["best"]) == (4, 1)
