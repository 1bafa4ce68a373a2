"""From diarized audio to timed words with speakers."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from audio_pipeline.audio import Decoded, Samples
from audio_pipeline.hub import Model
from audio_pipeline.levels import FRAME, file_power, frame_power, runs
from audio_pipeline.speech.align import Aligner
from audio_pipeline.speech.attribute import attribute
from audio_pipeline.speech.channels import channel_speaker
from audio_pipeline.speech.models import choose_aligner
from audio_pipeline.speech.packing import Window, on_grid, pack, with_loud_edges
from audio_pipeline.speech.parallel import lanes, spread
from audio_pipeline.speech.recognise import Whisper, split_words
from audio_pipeline.values import Segment, Transcript, Word
from audio_pipeline.writing import ends_sentence

_LANGUAGE_WINDOWS = 4  # spread over the recording's speech
_SKIPPED = 2.0  # seconds of speech without a word, that are worth a second hearing
_SENTENCE_PAUSE = 2.0
_SHORTEST_HALVED = 5.0  # seconds; less than this cannot hold that much speech


class Transcriber:
    """Whisper and the aligner of whichever language it last met."""

    def __init__(self, asr: Model, device: str, aligner: str | None = None) -> None:
        self._whisper = Whisper(asr, device)
        self._device = device
        self._aligner_name = aligner
        self._aligner: tuple[str, Aligner | None] = ("", None)

    def __call__(
        self, recording: str, decoded: Decoded, segments: Sequence[Segment], language: str | None
    ) -> Transcript:
        if language is not None:
            self._whisper.check_language(language)
        voices = {channel_speaker(index): path for index, path in enumerate(decoded.channels)} or {"": decoded.mix}
        speech = {
            path: [(s.start, s.end) for s in segments if name in ("", s.speaker)] for name, path in voices.items()
        }
        power = {path: file_power(path) for path in speech}
        windows = {  # beside a channel's own speech, what is loud is bleed
            path: pack(path, spans if decoded.channels else with_loud_edges(spans, power[path]), power[path])
            for path, spans in speech.items()
        }
        if not (everything := [window for own in windows.values() for window in own]):
            return Transcript(recording, (), tuple(segments), language=language)
        encoded: dict[Window, torch.Tensor] = {}
        if language is None:
            sample = everything[:: math.ceil(len(everything) / _LANGUAGE_WINDOWS)]
            encodings = spread(lambda window: self._whisper.encode(window.samples()), sample, self._device)
            encoded = dict(zip(sample, encodings, strict=True))
            language = self._whisper.language(encodings)
        sentences = []
        for name, path in voices.items():
            words = self._hear(windows[path], language, encoded, verbatim=True, doing=f"{recording}: transcribe")
            # The prompt can make Whisper stop after one filler, so the second hearing goes without it.
            words += self._hear(_skipped(path, words, speech[path], power[path]), language, encoded, verbatim=False)
            words = sorted((replace(word, speaker=name) for word in words), key=lambda word: word.start)
            sentences += _sentences(words if name else attribute(words, segments))
        sentences.sort(key=lambda sentence: sentence[0].start)
        numbered = tuple(
            replace(word, utterance=index) for index, sentence in enumerate(sentences) for word in sentence
        )
        return Transcript(recording, numbered, tuple(segments), language=language)

    def aligner(self, language: str) -> Aligner | None:
        """None where Whisper's attention has to time the words."""
        if self._aligner[0] != language:
            model = choose_aligner(language, self._aligner_name)
            self._aligner = language, Aligner(model, self._device) if model else None
        return self._aligner[1]

    def _hear(
        self,
        windows: Sequence[Window],
        language: str,
        encoded: dict[Window, torch.Tensor],
        *,
        verbatim: bool,
        doing: str = "",
    ) -> list[Word]:
        aligner = self.aligner(language)

        def hear(batch: Sequence[Window]) -> list[Word]:
            samples = [window.samples() for window in batch]
            states = [
                encoded.pop(w) if w in encoded else self._whisper.encode(s) for w, s in zip(batch, samples, strict=True)
            ]
            results = self._whisper.decode(states, [window.duration for window in batch], language, verbatim=verbatim)
            words = []
            for window, audio, state, heard in zip(batch, samples, states, results, strict=True):
                if heard.cut_short and window.duration > _SHORTEST_HALVED:
                    words += hear(window.halves(frame_power(audio)))
                elif texts := split_words(heard.text):
                    if aligner:
                        emissions = aligner.emissions(audio)
                        if heard.is_invented(any_letter=bool(aligner.heard(emissions)[0])):
                            continue
                        times = aligner.times(texts, emissions)
                    elif heard.is_invented(any_letter=None):
                        continue
                    else:
                        times = self._whisper.attention_times(heard, state, window.duration, language)
                    words += [Word(text, *window.locate(*span)) for text, span in zip(texts, times, strict=True)]
            return words

        # As few batches as fill every lane equally: a decoder step costs little more for several windows than for one.
        jobs = lanes(self._device)[0]
        largest = max(7 // jobs, 4) if self._device == "cpu" else 16  # in Whisper small, each holds 0.1 GB
        count = min(jobs * math.ceil(len(windows) / jobs / largest), len(windows))
        batches = [windows[len(windows) * n // count : len(windows) * (n + 1) // count] for n in range(count)]
        return [word for words in spread(hear, batches, self._device, doing) for word in words]


def _skipped(audio: Path, words: Sequence[Word], speech: list[tuple[float, float]], power: Samples) -> list[Window]:
    """Windows of the speech that got no words. Whisper sometimes stops at the first pause, or jumps a sentence."""
    talking = on_grid(speech, len(power))
    spans = []
    for first, last in runs(~on_grid(((word.start, word.end) for word in words), len(power), margin=0.1)):
        if np.count_nonzero(talking[first:last]) * FRAME >= _SKIPPED:
            near = on_grid(((a * FRAME, b * FRAME) for a, b in runs(talking[first:last])), last - first, margin=0.3)
            spans += [((first + a) * FRAME, (first + b) * FRAME) for a, b in runs(near)]
    return pack(audio, spans, power, margin=0)


def _sentences(words: Sequence[Word]) -> list[list[Word]]:
    sentences: list[list[Word]] = []
    for word in words:
        before = sentences[-1][-1] if sentences else None
        if before is None or ends_sentence(before.text) or word.start - before.end > _SENTENCE_PAUSE:
            sentences.append([])
        sentences[-1].append(word)
    return sentences
