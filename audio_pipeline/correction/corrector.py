"""From a first pass to a corrected transcript: the BERT-LSTM, the LLM, or one after the other."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from audio_pipeline.correction.card import AdapterCard, After, Card
from audio_pipeline.correction.evidence import Evidence, Indices, Stream
from audio_pipeline.correction.questions import Beliefs, ask, sentence_shares
from audio_pipeline.correction.settings import CorrectSettings
from audio_pipeline.correction.voices import Embed, Likeness, Voices
from audio_pipeline.errors import InputError
from audio_pipeline.hub import Model
from audio_pipeline.scoring.recording import utterance_order
from audio_pipeline.values import Transcript

if TYPE_CHECKING:
    from audio_pipeline.correction.bert import Bert
    from audio_pipeline.correction.bert_lstm import BertLstm
    from audio_pipeline.correction.llm import Llm, Weights

_MARGIN = 0.1  # by which another speaker must be likelier than the first pass's
_ZERO_SHOT_CONTEXT = 60
# A model that is not tuned has to be some 7 times surer of another speaker.
_ZERO_SHOT: "dict[After, Weights]" = {"first-pass": (1, 0, 2), "bert-lstm": (1, 1, 2)}


def spoken(transcript: Transcript) -> list[int]:
    """The indices of the words that have a speaker, in the order in which they are read."""
    return [index for index in utterance_order(transcript) if transcript.words[index].speaker]


def decide(evidence: Evidence, beliefs: Beliefs) -> Indices:
    lead = beliefs.max(axis=1) - beliefs[np.arange(len(beliefs)), evidence.labels]
    return np.where(lead > _MARGIN, beliefs.argmax(axis=1), evidence.labels)


def relabel(transcript: Transcript, speakers: Mapping[int, str]) -> Transcript:
    """Give words, by index, to other speakers. Each keeps the label that it had before any correction."""
    words = list(transcript.words)
    for index, speaker in speakers.items():
        if speaker != (word := words[index]).speaker:
            first = word.first_pass or word.speaker
            words[index] = replace(word, speaker=speaker, first_pass=None if first == speaker else first)
    return replace(transcript, words=tuple(words))


class Corrector:
    """Takes what `find_models` found. A model is loaded only when a transcript needs it."""

    def __init__(self, settings: CorrectSettings, models: Mapping[str, Model], device: str) -> None:
        self._settings, self._models, self._device = settings, models, device
        self._card = Card.read(models["model"].path) if "model" in models else None
        self._adapter = AdapterCard.read(models["llm"].path) if "base" in models else None

    def __call__(self, transcript: Transcript, embed: Embed | None = None) -> tuple[Transcript, list[str]]:
        """The transcript with its speakers corrected, and notes on any model that was not applied to it."""
        order = spoken(transcript)
        heard = replace(transcript, words=tuple(transcript.words[index] for index in order))
        if len({word.speaker for word in heard.words}) < 2:
            return transcript, []
        unfit = {
            name: card.language.code
            for name, card in (("BERT-LSTM", self._card), ("LLM", self._adapter))
            if card and not card.language.is_that_of(heard)
        }
        found = f"is in {heard.language}" if heard.language else "names no language and does not read like it"
        notes = [f"not corrected by the {name}: it is for {code}, and the text {found}" for name, code in unfit.items()]
        evidence = Evidence(Stream(heard.words, timed=heard.timing == "word"), heard)
        labels, beliefs = evidence.labels, None
        if self._card and "BERT-LSTM" not in unfit:
            beliefs = self._believe(heard, evidence, embed)
            labels = decide(evidence, beliefs)
        if "llm" in self._models and "LLM" not in unfit:
            weights = self._adapter.weights if self._adapter else _ZERO_SHOT
            context = self._adapter.context if self._adapter else _ZERO_SHOT_CONTEXT
            doubts = sentence_shares(evidence) if beliefs is None else beliefs
            if questions := ask(heard.words, evidence, labels, doubts, context):
                labels = self._llm.correct(labels, questions, weights["first-pass" if beliefs is None else "bert-lstm"])
        changed = np.flatnonzero(labels != evidence.labels).tolist()
        return relabel(transcript, {order[index]: evidence.speakers[labels[index]] for index in changed}), notes

    def _believe(self, heard: Transcript, evidence: Evidence, embed: Embed | None) -> Beliefs:
        from audio_pipeline.correction.network import Reading

        likeness = None
        if self._card and self._card.speaker_model:
            if embed is None or not evidence.stream.timed:
                raise InputError(
                    f"{self._models['model'].name} hears voices: it needs the audio, and times for each word"
                )
            likeness = Likeness(Voices(evidence.stream, embed), evidence)
        bert, network = self._bert_lstm
        return network(Reading(evidence, bert(heard.words), likeness))

    @cached_property
    def _bert_lstm(self) -> "tuple[Bert, BertLstm]":
        from audio_pipeline.correction.bert import Bert
        from audio_pipeline.correction.bert_lstm import BertLstm

        network = BertLstm.load(self._models["model"].path, self._device)
        return Bert(self._models["bert"], network.card.bert_layers, self._device), network

    @cached_property
    def _llm(self) -> "Llm":
        from audio_pipeline.correction.llm import Llm
        from audio_pipeline.language_model import LanguageModel

        named = self._models["llm"]
        base, adapter = (self._models["base"], named.path) if self._adapter else (named, None)
        return Llm(LanguageModel(base, self._device, self._settings.bits, adapter), tuned=adapter is not None)
