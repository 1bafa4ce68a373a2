"""People's guesses at the next speaker: how far they agree with each other, and with a model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from audio_pipeline.errors import InputError, suggestion
from audio_pipeline.formats.source import name_key
from audio_pipeline.formats.table import read_table, write_table
from audio_pipeline.turns.next_speaker.items import Items, Question

THRESHOLDS = (1, 3, 5, 7)
_SHOWN = 32  # lines, as the paper's annotators saw
_ALIASES = {"annotator": ("rater", "participant", "person"), "guess": ("prediction", "answer", "next_speaker")}

Key = tuple[str, int]  # a recording, and an item of it from 0
Guesses = Mapping[Key, Mapping[str, str]]  # each annotator's speaker


def write_questions(path: Path, questions: Iterable[Question]) -> None:
    """A sheet without the answers, which `read_guesses` takes once it is filled in."""
    rows = []
    for items, item in questions:
        shown = "\n".join(f"{line.speaker}: {line.text}" for line in items.lines[: item + 1][-_SHOWN:])
        rows.append((items.recording, item + 1, shown, ", ".join(items.speakers), None, None))
    write_table(path, ("recording", "item", "conversation", "candidates", "annotator", "guess"), rows)


def read_guesses(path: Path, recordings: Mapping[str, Items]) -> Guesses:
    """Item n asks who speaks after the recording's nth utterance. A row without a guess is left out."""
    guesses: dict[Key, dict[str, str]] = defaultdict(dict)
    named = {name_key(name): items for name, items in recordings.items()}
    for row in read_table(path, ("recording", "item", "annotator", "guess"), _ALIASES):
        if not row["guess"]:
            continue
        if (items := recordings.get(row["recording"]) or named.get(name_key(row["recording"]))) is None:
            raise row.error(f"{row['recording']} is not a test recording{suggestion(row['recording'], recordings)}")
        if not (item := row.number("item")).is_integer() or not 1 <= item <= len(items):
            raise row.error(f"item is {row['item']}, and {items.recording} has items 1 to {len(items)}")
        alike = [name for name in items.speakers if name_key(name) == name_key(row["guess"])]
        if not alike:
            raise row.error(f"{row['guess']} is not in {items.recording}{suggestion(row['guess'], items.speakers)}")
        if not row["annotator"]:
            raise row.error("the guess has no annotator")
        guess = row["guess"] if row["guess"] in alike else alike[0]
        if guesses[items.recording, int(item) - 1].setdefault(name_key(row["annotator"]), guess) != guess:
            raise row.error(f"{row['annotator']} has already made another guess at this item")
    if not guesses:
        raise InputError(f"{path} holds no guesses")
    return dict(guesses)


def fleiss_kappa(ratings: Iterable[Iterable[str]]) -> float | None:
    """From each item's ratings; items with fewer than two are left out. None if there is no choice to agree on."""
    votes = [counts for own in ratings if (counts := Counter(own)).total() > 1]
    overall = sum(votes, Counter[str]())
    if len(overall) < 2:
        return None
    agreed = [sum(n * (n - 1) for n in own.values()) / (own.total() * (own.total() - 1)) for own in votes]
    chance = sum((n / overall.total()) ** 2 for n in overall.values())
    return (sum(agreed) / len(agreed) - chance) / (1 - chance)


def summary(
    guesses: Guesses, recordings: Mapping[str, Items], systems: Mapping[str, Mapping[Key, str]]
) -> dict[str, Any]:
    """Fleiss' kappa in each recording, since each has its own speakers, and everyone's accuracy on these items."""
    truth = {(name, item): recordings[name].speakers[recordings[name].truth[item]] for name, item in guesses}
    right: dict[str, list[bool]] = defaultdict(list)
    ratings: dict[str, list[Iterable[str]]] = defaultdict(list)
    for key, own in guesses.items():
        ratings[key[0]].append(own.values())
        for annotator, guess in own.items():
            right[annotator].append(guess == truth[key])
    accuracy = {name: fmean(own[key] == truth[key] for key in guesses) for name, own in systems.items()}
    return {
        "items": len(guesses),
        "annotators": len(right),
        "kappa": {name: fleiss_kappa(own) for name, own in ratings.items()},
        "accuracy": {"annotators": fmean(map(fmean, right.values())), **accuracy},
    }


def agreement_table(guesses: Guesses, systems: Mapping[str, Mapping[Key, str]]) -> list[dict[str, Any]]:
    """The paper's Tables 7 and 8, as tidy rows.

    Each annotator is left out in turn, and a speaker counts as correct if `threshold` of the others chose them.
    `choices` is how many speakers then do. `share` is of all cases in the row `all`, and of that row's in the others.
    """
    rows = []
    for threshold in THRESHOLDS:
        cases: dict[int, list[Sequence[bool]]] = defaultdict(list)
        for key, own in guesses.items():
            votes = Counter(own.values())
            for guess in own.values():
                correct = {speaker for speaker, count in votes.items() if count - (speaker == guess) >= threshold}
                cases[len(correct)].append([guess in correct, *(one[key] in correct for one in systems.values())])
        bins = {str(choices): cases[choices] for choices in sorted(cases) if choices}
        answerable = [case for own_cases in bins.values() for case in own_cases]
        for choices, kept in {"all": answerable, **bins}.items() if answerable else ():
            whole = sum(map(len, cases.values())) if choices == "all" else len(answerable)
            right = (sum(column) / len(kept) for column in zip(*kept, strict=True))
            row = {"threshold": threshold, "choices": choices, "share": len(kept) / whole}
            rows.append(row | dict(zip(["annotators", *systems], right, strict=True)))
    return rows
