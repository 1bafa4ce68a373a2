"""Train the network that finds the edges of Parakeet's words, and put it into the package.

    python -m benchmarks.word_edges [--data DIR] [--out DIR]

It learns from the development interviews, as the aligner times them, and from the word times of the four voices.
It hears no meeting, and nothing that is held out.
"""

import argparse
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file

import audio_pipeline
from audio_pipeline import audio
from audio_pipeline.levels import FRAME, file_power
from audio_pipeline.speech.alignment.backends import Aligner, choose_aligner
from audio_pipeline.speech.alignment.wav2vec2 import Wav2Vec2
from audio_pipeline.speech.packing import Window, pack, with_loud_edges
from audio_pipeline.speech.recognition import word_edges
from audio_pipeline.speech.recognition.backends import choose_asr
from audio_pipeline.speech.recognition.hypothesis import Hypothesis
from audio_pipeline.speech.recognition.parakeet import Parakeet
from audio_pipeline.speech.recognition.word_edges import REACH, STEP, STEPS, TAPS
from benchmarks.speech import HELD_OUT
from benchmarks.word_measures import matching, word_times

WIDTH, NARROW, EPOCHS = 48, 96, 30


@dataclass(frozen=True)
class Example:
    tapped: torch.Tensor
    fine: torch.Tensor
    anchors: np.ndarray
    edges: torch.Tensor  # (words, 2) in steps from the anchors; NaN where unknown


def examples(
    parakeet: Parakeet, aligner: Aligner, mix: Path, speech: list[tuple[float, float]], truth: Sequence[tuple] = ()
) -> Iterator[Example]:
    power = file_power(mix)
    for window in pack(mix, with_loud_edges(speech, power), power):
        (one,) = parakeet.decode([window], parakeet.barred("en"))
        if one.words:
            hypothesis = Hypothesis(window, "en", one.words, [])
            edges = _known(window, one.words, truth) if truth else np.array(aligner([hypothesis], speech)[0])
            fine = word_edges.inputs(one.mels, len(one.tapped), one.anchors)
            steps = torch.tensor(edges / STEP - STEPS * one.anchors, dtype=torch.float32)
            yield Example(torch.from_numpy(one.tapped), torch.from_numpy(fine), one.anchors, steps)


def _known(window: Window, words: list[str], truth: Sequence[tuple]) -> np.ndarray:
    clock = np.concatenate([np.arange(round(start / FRAME), round(end / FRAME)) for start, end in window.spans]) * FRAME
    near = [row for row in truth if clock[0] <= row[0] and row[1] <= clock[-1]]
    edges = np.full((len(words), 2), np.nan)
    for true, found in matching([row[2] for row in near], words):
        edges[found] = np.searchsorted(clock, near[true][:2]) * FRAME
    return edges


def train(data: Sequence[Example], epochs: int = EPOCHS) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    tapped = torch.cat([one.tapped for one in data[::8]])
    scale = 1 / (tapped.square().mean(0).sqrt() + 1e-3)
    shapes = {"narrow": (len(scale), NARROW), "frames": (NARROW, STEPS * WIDTH), "mels": (TAPS * 34, WIDTH)}
    shapes |= {"near": (TAPS * WIDTH, WIDTH), "far": (TAPS * WIDTH, WIDTH)}
    weights = {name: torch.randn(shape) * 0.5 / shape[0] ** 0.5 for name, shape in shapes.items()}
    weights |= {f"{name}.bias": torch.zeros(WIDTH) for name in ("mels", "near", "far")}
    weights |= {"place": torch.zeros(2, 2 * REACH + 1, WIDTH), "out": torch.randn(2, 1, WIDTH) * 0.1}
    places = torch.arange(-REACH, REACH + 1)
    weights["prior"] = -places.abs().repeat(2, 1) / 4
    optimiser = torch.optim.AdamW([each.requires_grad_() for each in weights.values()], weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=epochs * len(data), pct_start=0.1)
    for _ in range(epochs):
        for one in map(data.__getitem__, torch.randperm(len(data))):
            noisy = one.fine + torch.randn_like(one.fine) * torch.rand(()) * 0.5 * (torch.arange(34) < 32)
            scores = word_edges.logits(weights, torch.dropout(one.tapped * scale, 0.3, True), noisy, one.anchors)
            known = one.edges.abs() <= REACH
            wanted = (-((places - one.edges[known][:, None]) ** 2) / 1.5).softmax(1)
            optimiser.zero_grad()
            (torch.nn.functional.cross_entropy(scores[known], wanted, reduction="sum") / 100).backward()
            optimiser.step()
            schedule.step()
    weights["narrow"] = weights["narrow"] * scale[:, None]
    return {name: each.detach().numpy().astype(np.float16) for name, each in weights.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=os.environ.get("AUDIO_PIPELINE_TEST_DATA", "../shared/data"))
    parser.add_argument("--out", type=Path, default=Path("out/word-edges"))
    args = parser.parse_args()
    files = [*sorted(args.data.glob("audio/interviews/*.mp3")), *args.data.glob("audio/long/*.opus")]
    files = [file for file in files if not file.stem.startswith(HELD_OUT)]
    audio_pipeline.run(files, out=args.out, until="diarize")
    parakeet, aligner = Parakeet(choose_asr("parakeet", "cpu"), "cpu"), Wav2Vec2(choose_aligner("en"), "cpu")
    data = []
    for file in files:
        (diarized,) = audio_pipeline.read(args.out / "recordings" / file.stem / "diarization.rttm")
        mix = audio.decode([file], args.out / "decoded" / file.stem).mix
        truth = word_times(args.data / "audio", file.stem) if file.parent.name == "long" else ()
        data += examples(parakeet, aligner, mix, [(each.start, each.end) for each in diarized.segments], truth)
    save_file(train(data) | {"fingerprint": parakeet.fingerprint}, word_edges.WEIGHTS)


if __name__ == "__main__":
    main()
