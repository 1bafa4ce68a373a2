"""The paper's experiment on a corpus, with its table and charts; and what our network is trained on."""

import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from audio_pipeline.errors import InputError
from audio_pipeline.findings import Bar, Chart, Findings, Kind
from audio_pipeline.formats.table import write_table
from audio_pipeline.transcript import Transcript
from audio_pipeline.turns.structure import TurnRules
from audio_pipeline.turns.turn_end.dataset import Examples
from audio_pipeline.turns.turn_end.model import TurnEndModel
from audio_pipeline.turns.turn_end.study import study

if TYPE_CHECKING:
    from audio_pipeline.turns.dialogue.model import DialogueModel

Split = Iterable[tuple[Transcript, Examples]]

# Most simulated recordings have this package's times, in which words touch unless they are so many seconds apart.
# The others have WhisperX's, which leaves a gap after nearly every word.
_OUR_SHARE, _LEAST_GAP = 0.75, 0.11
_COLUMNS = ("recording", "speaker", "start", "end", "word", "truth", "prediction", "probability")
_SYSTEMS: dict[str, tuple[str, Kind]] = {
    "always_take": ("Every word ends the turn", "baseline"),
    "one_rule": ("One rule", "baseline"),
    "tree": ("A decision tree on all features", "paper"),
    "f0": ("f0 only", "paper"),
    "intensity": ("Intensity only", "paper"),
    "prosody": ("Prosody only", "paper"),
    "syntax": ("Syntax only", "paper"),
    "all": ("All of the paper's features", "paper"),
    "without_prosody": ("Our network without prosody", "ours"),
    "unadapted": ("Our model, not adapted to these recordings", "ours"),
    "dialogue_model": ("The dialogue model alone", "ours"),
    "without_dialogue_model": ("Our network alone", "ours"),
}


def score(
    model: TurnEndModel,
    test: Split,
    train: Split,
    dev: Split,
    *,
    folds: int,
    adapting: bool,
    dialogue: "DialogueModel | None",
    out: Path,
) -> Findings:
    """Writes turn_end.csv into `out`, and a prosody model if there was prosody to fit one on."""
    test = list(test)
    met = [transcript.recording for transcript, _ in test if model.has_met(transcript.recording)]
    notes = [f"not scored, because the model was trained or tuned on them: {', '.join(met)}"] if met else []
    if not (test := [pair for pair in test if pair[0].recording not in met]):
        return Findings(notes=notes)
    tested, weighed = ([_with_shifts(dialogue, *pair) for pair in split] for split in (test, dev))
    found = study(model, tested, [examples for _, examples in train], folds, weighed, adapting=adapting)

    def rows() -> Iterator[tuple[object, ...]]:
        for (transcript, examples), chances, taken in zip(test, found.probabilities, found.predictions, strict=True):
            labels = (np.where(take, "take", "wait") for take in (examples.labels.take, taken))
            scored, columns = examples.scored_rows, (examples.order, *labels, chances.round(4))
            for index, *said in zip(*(column[scored].tolist() for column in columns), strict=True):
                word = transcript.words[index]
                yield examples.recording, word.speaker, word.start, word.end, word.text, *said

    write_table(out / "turn_end.csv", _COLUMNS, rows())
    if found.voice:
        found.voice.save(out / "turn_end_prosody.npz")
    return Findings({"turn_end": found.scores}, _charts(found.scores), notes)


def _with_shifts(model: "DialogueModel | None", transcript: Transcript, examples: Examples) -> Examples:
    if model is None:
        return examples
    from scipy.special import logit

    if model.card and (name := transcript.recording) in model.card.recordings:
        raise InputError(f"the dialogue model was trained on {name}, so it cannot be weighed or scored there")
    return replace(examples, shifts=logit(model.turn_shifts(transcript.words)[examples.order].astype(float)))


def _charts(scores: Mapping[str, Any]) -> list[Chart]:
    if not (words := scores["all_words"])["takes"]:
        return []
    bars = [
        Bar(*system, words["models"][name]["f_take"]) for name, system in _SYSTEMS.items() if name in words["models"]
    ]
    alarms = []
    for milliseconds in (100, 250, 500):
        pause = scores[f"pause_{milliseconds}"]
        alarms += [
            Bar(f"Every pause of {milliseconds} ms", "baseline", pause["models"]["always_take"]["false_alarms"]),
            Bar(f"Our network after {milliseconds} ms", "ours", pause["false_alarms"]),
        ]
    note = f"{words['words']:,} words of the test split, of which {words['takes']:,} end a turn."
    bars.append(Bar("Our model", "ours", words["f_take"]))
    return [
        Chart("Turn ends at every word", "F for take", bars, note, percent=False),
        Chart("Turn ends at pauses", "false alarms", alarms, note, lower_is_better=True),
    ]


def annotated_and_simulated(references: Split, rules: TurnRules) -> list[Examples]:
    """A reference's times give turn ends away as a recogniser's do not, and the network has to serve both."""
    from audio_pipeline.correction.simulation.recognisers import joined, recognised

    annotated, simulated = [], []
    for reference, examples in references:
        annotated.append(examples)
        if words := recognised(reference.words, chance := random.Random(reference.recording)):
            words = joined(words, _LEAST_GAP) if chance.random() < _OUR_SHARE else words
            simulated.append(Examples.of(replace(reference, words=words), rules.backchannels_in(reference)))
    return annotated + simulated
