"""Diarization on real recordings: DER, counts, the timing of changes of floor, channels, names, links and CPU time.

    python -m benchmarks.diarization DATA [--models ge2e campplus] [--only PART...]

DATA/audio holds meetings/, long/, calls/, interviews/, voices/ and rooms/.
"""

import argparse
import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile

from audio_pipeline import Segment, Transcript, audio, read
from audio_pipeline.scoring import score_recording
from audio_pipeline.speech.diarization import models, voices
from audio_pipeline.speech.diarization.clustering import Weights
from audio_pipeline.speech.diarization.diarize import Diarizer
from audio_pipeline.speech.diarization.embedding import Embedder
from audio_pipeline.speech.diarization.enrolment import sample_prints, speaker_prints
from audio_pipeline.speech.diarization.microphones import separate_microphones
from audio_pipeline.speech.diarization.training.simulation import Conversation, simulate, without_pauses
from audio_pipeline.turns.structure import Turn, find_turns
from benchmarks.senko_models import campplus_onnx

HELD_OUT = ("EN2002", "ES2004", "eight_voices")  # the others served for development
SPEAKER_MODELS = {"ge2e": lambda: models.GE2E, "campplus": lambda: str(campplus_onnx())}


@dataclass(frozen=True)
class Bench:
    data: Path
    scratch: Path
    diarizer: Diarizer
    embedder: Embedder

    def diarize(self, file: Path, *, mixed: bool = False) -> tuple[Segment, ...]:
        decoded = audio.decode([file], self.scratch, channels=False if mixed else separate_microphones)
        return self.diarizer(decoded, sure=False)


def offset_errors(reference: Transcript, ours: Transcript) -> list[float]:
    """Our offset less the true one, at each change of floor between stretches of over 1 s.

    It is infinite where no turn of ours begins within 1 s.
    """

    def changes(transcript: Transcript) -> list[tuple[Turn, Turn]]:
        return list(pairwise(turn for turn in find_turns(transcript) if turn.kind == "turn"))

    found, errors = [after for _, after in changes(ours)], []
    for before, after in changes(reference):
        if min(spurt.end - spurt.start for spurt in (before.spurts[-1], after.spurts[0])) > 1:
            near = min(found, key=lambda turn: abs(turn.start - after.start), default=None)
            errors.append(near.offset - after.offset if near and abs(near.start - after.start) < 1 else math.inf)
    return errors


def summary(pairs: Sequence[tuple[Sequence[Segment], Sequence[Segment]]]) -> str:
    """Of (reference, ours)."""
    both = [[Transcript("", segments=tuple(own)) for own in pair] for pair in pairs]
    counts = [score_recording(*pair, metrics=["der"])["der"] for pair in both]
    der = sum(sum(one.parts.values()) for one in counts) / sum(one.length for one in counts)
    errors = np.array([error for pair in both for error in offset_errors(*pair)])
    matched = errors[np.isfinite(errors)]
    return (
        f"DER {der:.1%}; speakers {' '.join(f'{len(ours.speakers)}/{len(true.speakers)}' for true, ours in both)}; "
        f"of {len(errors)} offsets {np.mean(abs(errors) < 0.2001):.0%} within 0.2 s, "
        f"median error {1000 * np.median(abs(errors)):.0f} ms, "
        f"bias {1000 * np.median(matched):.0f} ms in the median and {1000 * matched.mean():.0f} in the mean"
    )


def _scored(bench: Bench, pattern: str, *, mixed: bool = False) -> Iterator[str]:
    files = sorted(bench.data.glob(pattern))
    pairs = {f.stem: (read(f.with_suffix(".rttm"))[0].segments, bench.diarize(f, mixed=mixed)) for f in files}
    yield f"{'mixed, ' * mixed}{summary(list(pairs.values()))}"
    if held_out := [pair for name, pair in pairs.items() if name.startswith(HELD_OUT)]:
        yield f"held out, {summary(held_out)}"


def meetings(bench: Bench) -> Iterator[str]:
    yield from _scored(bench, "meetings/*.flac")


def long(bench: Bench) -> Iterator[str]:
    yield from _scored(bench, "long/*.opus")


def calls(bench: Bench) -> Iterator[str]:
    for mixed in True, False:
        yield from _scored(bench, "calls/*.flac", mixed=mixed)


def interviews(bench: Bench) -> Iterator[str]:
    files, started = sorted(bench.data.glob("interviews/*.mp3")), time.process_time()
    labels = [{segment.speaker for segment in bench.diarize(file)} for file in files]
    seconds = (time.process_time() - started) * 3600 / sum(map(audio.probe_duration, files))
    split = sum(any(label.startswith("CHANNEL") for label in own) for own in labels)
    yield f"speakers {[len(own) for own in labels]}; {split} split by channel; {seconds:.0f} CPU seconds per hour"


def other_chapters(data: Path, count: int = 13) -> tuple[dict[str, audio.Samples], list[Conversation]]:
    """20 s of each reader who has several chapters; and talks of two of them, in other chapters, with two strangers."""
    files = voices.find_samples(data / "voices")
    known = [name for name, own in files.items() if len(own) > 1]
    samples = {name: audio.read_samples(files[name][0])[: 20 * audio.RATE] for name in known}
    strangers, rooms = sorted(files.keys() - known), audio.find_audio(data / "rooms")
    timing, conversations = read(data / "long/four_voices.rttm")[0].segments, []
    for index in range(count):
        random = np.random.default_rng([2, index])
        chosen = {name: files[name][1:] for name in np.take(known, [2 * index, 2 * index + 1], mode="wrap").tolist()}
        chosen |= {name: files[name] for name in random.choice(strangers, 2, replace=False).tolist()}
        talk = {
            name: without_pauses(audio.read_samples(chosen[name][random.integers(len(chosen[name]))]))
            for name in random.permutation(list(chosen)).tolist()
        }
        conversations.append(simulate(talk, timing, audio.read_samples(rooms[index % len(rooms)]), 100, random))
    return samples, conversations


def names(bench: Bench) -> Iterator[str]:
    """On each speaker's true speech, so that a fault of the diarization is not counted twice."""

    def saved(samples: audio.Samples) -> Path:
        soundfile.write(path := bench.scratch / "talk.wav", samples, audio.RATE, "FLOAT")
        return path

    def prints_of(samples: audio.Samples, speech: Sequence[Segment]) -> dict[str, voices.VoicePrint]:
        return speaker_prints(bench.embedder, audio.Decoded(saved(samples), (), len(samples) / audio.RATE), speech)

    (samples, conversations), limits = other_chapters(bench.data), Weights.load().voices.tolist()
    known = {name: sample_prints(bench.diarizer, bench.embedder, [saved(one)]) for name, one in samples.items()}
    heard = [prints_of(one.samples, one.segments) for one in conversations]
    named = [true == name for own in heard for true, name in voices.name_speakers(own, known, limits).items()]
    count = len(conversations)
    yield f"{sum(named)} of {2 * count} named rightly; {len(named) - sum(named)} of {4 * count} speakers named wrongly"
    prints = {(index, true): one for index, own in enumerate(heard) for true, one in own.items()}
    linked = [one[1] == other[1] for person in voices.link(prints, limits) for one, other in pairwise(person)]
    possible = len(prints) - len({true for _, true in prints})
    yield f"{sum(linked)} of {possible} links made, and {len(linked) - sum(linked)} wrong ones"


def main() -> None:
    parts = {part.__name__: part for part in (meetings, long, calls, interviews, names)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", choices=SPEAKER_MODELS, default=list(SPEAKER_MODELS))
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    for name in args.models:
        speaker = models.choose_speaker(SPEAKER_MODELS[name]())
        diarizer = Diarizer(models.choose_segmentation(models.SEGMENTATION), speaker, "cpu")
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(args.data / "audio", Path(scratch), diarizer, Embedder(speaker, "cpu"))
            for part in args.only:
                for line in parts[part](bench):
                    print(f"{name}, {part}: {line}", flush=True)


if __name__ == "__main__":
    main()
