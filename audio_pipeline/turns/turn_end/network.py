"""Training our turn-end network: an LSTM that reads one speaker's words, with what the others did meanwhile.

`model.py` applies the same weights without torch.
"""

from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, fields
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, dropout, relu

from audio_pipeline.training import fit
from audio_pipeline.turns.turn_end.dataset import PAUSES, TASKS, Examples
from audio_pipeline.turns.turn_end.inputs import UNKNOWN, encode, encode_pauses
from audio_pipeline.turns.turn_end.metrics import task_threshold
from audio_pipeline.turns.turn_end.model import TurnEndModel
from audio_pipeline.turns.turn_end.timing import ctc_aligned

_NETWORKS = 3  # teachers; one that is trained for as long as these together overfits
_VOCABULARY = 4000  # words
_NEXT_WORDS = 255  # the commonest, told apart when guessing the speaker's next word
_WINDOW = 48  # words
_BATCH = 48  # windows
_WIDTH = 192
_DROPOUT = 0.2
_NEXT_WORD_WEIGHT = 0.25  # in the loss
_RATE = 5e-3
_DECAY = 0.15
_PUPIL_RATE, _PUPIL_STEPS = 2e-3, 0.3  # the steps as a share of a teacher's
_WORDLESS = 0.06  # the share of windows shown without their words, so that the model serves other languages too
_MIN_TURN_ENDS = 30  # turn ends in one kind of times, for it to get a threshold of its own
_STRAY_SHARE = 0.02  # where more of a recording's times look like an aligner's, the rest are an aligner's too
_SILENCES = (0.1, 0.5, 2.0)  # seconds; whether one follows is learnt beside the real task, as is the next word


@dataclass(frozen=True)
class _TrainingSet:
    """Every side's words, end to end."""

    tokens: torch.Tensor
    timing: torch.Tensor
    targets: torch.Tensor  # (words, outputs): 0 or 1, or -1 where it is not asked
    later_tokens: torch.Tensor  # (pauses, 3): a row for each word and each of `PAUSES` that follows it
    later_timing: torch.Tensor
    later_row: torch.Tensor  # (words, len(PAUSES)); -1 where there is no such pause

    @classmethod
    def of(cls, conversations: Sequence[Examples], vocabulary: dict[str, int]) -> "_TrainingSet":
        parts: dict[str, list[NDArray[Any]]] = {field.name: [] for field in fields(cls)}
        count = 0
        for examples in conversations:
            labels, order = examples.labels, np.concatenate(examples.words.sides)
            now = encode(examples.words, vocabulary)
            takes = [np.where(labels.asked(task), labels.take, -1) for task in ("all_words", "boundaries")]
            targets = np.stack([*takes, labels.boundary, *(labels.pause >= one for one in _SILENCES)], 1, dtype=np.int8)
            column, at = np.argwhere([labels.asked(task) for task in PAUSES]).T
            later = encode_pauses(examples.words, vocabulary, at, np.array(list(PAUSES.values()))[column])
            rows = np.full((len(order), len(PAUSES)), -1, np.int32)
            rows[at, column] = np.arange(count, count := count + len(at))
            parts["later_tokens"].append(later.tokens)
            parts["later_timing"].append(later.timing)
            own: dict[str, NDArray[Any]] = {**vars(now), "targets": targets, "later_row": rows}
            for name, array in own.items():
                parts[name].append(array[order])
        return cls(**{name: torch.from_numpy(np.concatenate(part)) for name, part in parts.items()})


class Network(torch.nn.Module):
    def __init__(self, words: int, timing: torch.Tensor, later_timing: torch.Tensor) -> None:
        """The timings are samples, by which the inputs are standardised."""
        super().__init__()
        self.dropped = _DROPOUT
        self.own, self.other = torch.nn.Embedding(words, 64), torch.nn.Embedding(words, 16)
        for embedding in (self.own, self.other):
            torch.nn.init.normal_(embedding.weight, std=0.1)
        self.now, self.later = _InputLayer(64 + 32, timing), _InputLayer(32, later_timing)
        self.mix = torch.nn.Linear(_WIDTH, _WIDTH)
        self.lstm = torch.nn.LSTM(_WIDTH, _WIDTH, batch_first=True)
        self.join = torch.nn.Linear(2 * _WIDTH, _WIDTH)
        self.answers = torch.nn.Linear(_WIDTH, 3 + len(_SILENCES) + _NEXT_WORDS + 1)
        self.rejoin = torch.nn.Linear(2 * _WIDTH, _WIDTH)
        self.pauses = torch.nn.Linear(_WIDTH, len(PAUSES))

    def forward(
        self, tokens: torch.Tensor, timing: torch.Tensor, paused: torch.Tensor, later: tuple[torch.Tensor, torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Logits at the end of each word of (windows, words), and after the pauses that follow the words `paused`."""
        words = torch.cat([self.own(tokens[..., 0]), self.other(tokens[..., 1:]).flatten(-2)], -1)
        read = relu(self.mix(self._dropout(self.now(self._dropout(words), timing))))
        both = self._dropout(torch.cat([read, self.lstm(self._dropout(read))[0]], -1)).flatten(0, 1)
        states = relu(self.join(both))
        during_pause = self.later(self.other(later[0][:, 1:]).flatten(-2), later[1])
        return self.answers(states), self.pauses(relu(self.rejoin(torch.cat([states[paused], during_pause], -1))))

    def _dropout(self, states: torch.Tensor) -> torch.Tensor:
        """Dropout with one mask a window: drawing one a word would take a seventh of the time."""
        return states * dropout(torch.ones_like(states[:, :1]), self.dropped, self.training)


class _InputLayer(torch.nn.Linear):
    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, embedded: int, sample: torch.Tensor) -> None:
        super().__init__(embedded + sample.shape[1], _WIDTH)
        self.register_buffer("mean", sample.float().mean(0))
        self.register_buffer("spread", sample.float().std(0) + 0.05)

    def __call__(self, embedded: torch.Tensor, timing: torch.Tensor) -> torch.Tensor:
        return relu(self.forward(torch.cat([embedded, (timing.float() - self.mean) / self.spread], -1)))


def train_model(
    conversations: Sequence[Examples],
    others: Sequence[Examples],
    dev: Sequence[Examples],
    steps: int,
    device: str,
    checkpoints: Path | None = None,
) -> TurnEndModel:
    """Train each teacher for `steps`, and choose each task's threshold on `dev`. `others` are of other corpora."""
    counts = Counter(token for examples in (*conversations, *others) for token in examples.words.tokens)
    words = ["", *(token for token, count in counts.most_common(_VOCABULARY) if token and count > 2)]
    training = _TrainingSet.of([*conversations, *others], {token: number for number, token in enumerate(words)})
    own = sum(len(examples.order) for examples in conversations)
    teachers = [_train(training, own, len(words), steps, seed, device, checkpoints) for seed in range(_NETWORKS)]
    network = _distil(teachers, training, own, ceil(steps * _PUPIL_STEPS), device, checkpoints)
    arrays = {name: weight[None].half().cpu().numpy() for name, weight in network.state_dict().items()} | {
        "words": np.array(words),
        "language": np.array(conversations[0].language),
        "recordings": np.unique([examples.recording for examples in (*conversations, *others, *dev)]),
    }
    return TurnEndModel(arrays | {"thresholds": _thresholds(TurnEndModel(arrays), dev)})


def _thresholds(model: TurnEndModel, dev: Sequence[Examples]) -> NDArray[np.float64]:
    """(2, tasks): for other times, then for a CTC aligner's."""
    each = [model.odds(examples, TASKS) for examples in dev]
    take = np.concatenate([examples.labels.take for examples in dev])
    flags = [ctc_aligned(examples.words) for examples in dev]
    other = np.concatenate([np.full(len(own), own.mean() < _STRAY_SHARE) for own in flags])
    thresholds = np.zeros((2, len(TASKS)))
    for column, task in enumerate(TASKS):
        odds = np.concatenate([own[task] for own in each])
        asked = np.concatenate([examples.labels.asked(task) for examples in dev])
        for row, kind in enumerate((other, np.concatenate(flags))) if asked.any() else ():
            rows = asked & kind if (take & asked & kind).sum() >= _MIN_TURN_ENDS else asked
            thresholds[row, column] = task_threshold(task, odds[rows], take[rows], ctc=bool(row))
    return thresholds


@dataclass(frozen=True)
class _Batch:
    inputs: tuple[torch.Tensor, torch.Tensor, torch.Tensor, tuple[torch.Tensor, torch.Tensor]]  # of `Network.forward`
    pause: torch.Tensor  # for each paused word, which of `PAUSES` it is asked after
    targets: torch.Tensor
    following_word: torch.Tensor

    @classmethod
    def draw(cls, training: _TrainingSet, own: int, progress: float, device: str) -> "_Batch":
        """The words after the first `own` are seen less and less as `progress` goes from 0 to 1."""
        size = len(training.tokens)
        anywhere = torch.rand(_BATCH) < max(1.5 * (1 - progress), 0.4)
        starts = (torch.rand(_BATCH, dtype=torch.float64) * torch.where(anywhere, size, own)).long()
        rows = (starts[:, None] + torch.arange(_WINDOW)) % size
        wordless = torch.rand(_BATCH, 1, 1) < _WORDLESS
        tokens = training.tokens[rows].masked_fill(wordless | (torch.rand(*rows.shape, 3) < 0.03), UNKNOWN)
        later_row = training.later_row[rows.ravel()]
        paused, pause = torch.nonzero(later_row >= 0, as_tuple=True)
        at = later_row[paused, pause]
        later_tokens = training.later_tokens[at].masked_fill(wordless[paused // _WINDOW, 0], UNKNOWN)
        later = later_tokens.to(device), training.later_timing[at].to(device)
        return cls(
            (tokens.to(device), training.timing[rows].to(device), paused.to(device), later),
            pause.to(device),
            training.targets[rows.ravel()].to(device),
            training.tokens[(rows.ravel() + 1) % size, 0].clamp(max=_NEXT_WORDS).long().to(device),
        )

    def logits(self, network: torch.nn.Module) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """For the `targets`, for `take` after each pause, and for the following word."""
        answers, after = network(*self.inputs)
        yes_no, following = answers.float().split([self.targets.shape[1], _NEXT_WORDS + 1], dim=1)
        return yes_no, after.float().gather(1, self.pause[:, None])[:, 0], following

    def loss(self, yes_no: torch.Tensor, after: torch.Tensor, right: tuple[torch.Tensor, torch.Tensor]) -> torch.Tensor:
        """`right` has the probabilities that those logits should give."""
        weights = (self.targets >= 0) * torch.tensor([2.0, 0.5, 1.0, *[0.3] * len(_SILENCES)], device=after.device)
        total = binary_cross_entropy_with_logits(yes_no, right[0], weights, reduction="sum")
        return (total + 0.7 * binary_cross_entropy_with_logits(after, right[1], reduction="sum")) / len(yes_no)


def _train(
    training: _TrainingSet, own: int, words: int, steps: int, seed: int, device: str, checkpoints: Path | None
) -> Network:
    torch.manual_seed(seed)
    network = Network(words, training.timing[::7], training.later_timing[::7]).to(device)

    def loss(network: torch.nn.Module, step: int) -> torch.Tensor:
        torch.manual_seed(seed * steps + step)
        batch = _Batch.draw(training, own, step / steps, device)
        yes_no, after, following = batch.logits(network)
        right = batch.targets.float(), batch.targets[batch.inputs[2], 0].float()
        return batch.loss(yes_no, after, right) + _NEXT_WORD_WEIGHT * cross_entropy(following, batch.following_word)

    checkpoint = checkpoints and checkpoints / f"network-{seed}.safetensors"
    fit(network, loss, steps, rate=_RATE, decay=_DECAY, device=device, checkpoint=checkpoint)
    return network


def _distil(
    teachers: Sequence[Network], training: _TrainingSet, own: int, steps: int, device: str, checkpoints: Path | None
) -> Network:
    """One network that answers as the teachers do on average, and so spares every run the time of the others."""
    pupil = deepcopy(teachers[0])
    pupil.dropped = 0.0

    def loss(network: torch.nn.Module, step: int) -> torch.Tensor:
        batch = _Batch.draw(training, own, step / steps, device)
        with torch.no_grad():
            votes = [batch.logits(teacher) for teacher in teachers]
        yes_no, after = (torch.stack([vote[part] for vote in votes]).mean(0).sigmoid() for part in (0, 1))
        return batch.loss(*batch.logits(network)[:2], (yes_no, after))

    checkpoint = checkpoints and checkpoints / "pupil.safetensors"
    fit(pupil, loss, steps, rate=_PUPIL_RATE, device=device, checkpoint=checkpoint)
    return pupil
