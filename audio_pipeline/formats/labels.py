"""Telling a speaker's label from other text before a colon, in typed transcripts and subtitles."""

import re
from collections import Counter
from collections.abc import Sequence

from audio_pipeline.formats.source import name_key

_NOBODY = "?"
TIME = r"[\[(]?\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?(?:-+>?|–) ?[\d:.,]+)?[\])]?"
_LEADING_TIME = re.compile(rf"^(?=[\[(]|\d+:\d\d:\d\d|[\d:]+\s+[^\s:]+(?: [^\s:]+)?:\s){TIME}(?:\s+|$)")
_BRACKETED = re.compile(r"\[(.{1,200}?)\]:(?:\s+|$)")
_LABEL = re.compile(rf"([^:：]{{1,60}}?)(?:\s+{TIME})?\s*(?:：|:(?!//)(?:(?<!\d:)|(?!\d)))\s*")
_TABBED = re.compile(r"([^:：\t]{1,60})\t\s*")
_BOLD = re.compile(r"^\*\*([^*]{1,61})\*\*")
_MISTYPED = re.compile(r"([^;；]{1,60}?)\s*[;；]\s*")
_PARTICLES = frozenset("al bin da de del della den der di dos du el la le of ten ter van von y".split())  # noqa: SIM905


def looks_like_name(label: str) -> bool:
    words = re.sub(r"\(.*\)$", "", label).split()
    if not 0 < len(words) <= 5 or re.search(r'[?!;"“”、。\[\]]', label) or re.search(r"[a-z]{5}\. ", label):
        return False
    return not words[-1][0].islower() and not any(word[0].islower() and word not in _PARTICLES for word in words)


def split_labels(lines: Sequence[str], *, display_names: bool = False) -> list[tuple[str | None, str]]:
    """Each line as (speaker, text); the speaker is `None` where the line has no label.

    What stands before a colon is a label if it is written like a name, or if it keeps coming back. A known label also
    counts in another case, or before a semicolon. `display_names` allows for what people call themselves in a video
    call, such as `ana's phone`, provided that nearly every line has a label.

    >>> split_labels(["D: Why?", "P: Two things", "really: pain", "d; I see."])
    [('D', 'Why?'), ('P', 'Two things'), (None, 'really: pain'), ('D', 'I see.')]
    """
    lines = [_BOLD.sub(r"\1", _LEADING_TIME.sub("", line.strip())) for line in lines]
    found = [None if _BRACKETED.match(line) else _LABEL.match(line) for line in lines]
    if 2 * sum(map(bool, tabbed := list(map(_TABBED.match, lines)))) > len(lines):
        found = [tab or colon for tab, colon in zip(tabbed, found, strict=True)]
    typed = Counter(" ".join(match[1].split()) for match in found if match)
    uses = Counter(name_key(label) for label in typed.elements())
    cased = any(map(looks_like_name, typed))
    labelled = typed.total() + sum(bool(_BRACKETED.match(line)) for line in lines)
    display_names = display_names and labelled >= 0.9 * len(lines)
    names = {_NOBODY: ""}
    for label, _ in typed.most_common():
        words = len(label.split())
        recurs = uses[name_key(label)] > (1 if display_names else max(1, labelled / 20))
        informal = words <= (2 if label.islower() else 4) if display_names else words == 1 and not cased
        if looks_like_name(label) or recurs or informal:
            names.setdefault(name_key(label), label)
    results: list[tuple[str | None, str]] = []
    for line, match in zip(lines, found, strict=True):
        if exact := _BRACKETED.match(line):
            results.append((exact[1], line[exact.end() :]))
            continue
        if (slip := _MISTYPED.match(line)) and name_key(slip[1]) in names:
            match = slip
        known = match and name_key(match[1]) in names
        results.append((names[name_key(match[1])], line[match.end() :]) if match and known else (None, line))
    return results


def label_prefixes(speakers: Sequence[str], texts: Sequence[str]) -> dict[str, str]:
    """What to write before each speaker's text so that `split_labels` gives the name back."""
    if not any(speakers) and split_labels(texts) == [(None, text) for text in texts]:
        return {"": ""}
    keys = Counter(map(name_key, speakers))
    prefixes = {"": f"{_NOBODY}: "}
    for speaker in filter(None, speakers):
        name = " ".join(speaker.split())
        plain = keys[name_key(name)] == 1 and looks_like_name(name) and split_labels([f"{name}: a"]) == [(name, "a")]
        prefixes[speaker] = f"{name}: " if plain else f"[{name}]: "
    return prefixes
