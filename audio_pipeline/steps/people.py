"""Who each speaker is, for the tables and the comparisons: their person, their role and the rest of the metadata."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from audio_pipeline.engine.job import Job
from audio_pipeline.engine.run import Run
from audio_pipeline.engine.step import Call, Stage, Work, call
from audio_pipeline.engine.store import Facts
from audio_pipeline.formats.labels import is_role
from audio_pipeline.formats.source import name_key
from audio_pipeline.steps.inputs import (
    People,
    StoredTranscript,
    best_timed,
    is_recognised,
    known_voices,
    labels_of,
    made_by,
    people_of,
    reference_of,
    transcript_of,
)
from audio_pipeline.turns.checks import Coverage

Traits = Mapping[str, str]
Speakers = Mapping[str, Traits]  # by label

METADATA = "_metadata"  # ends the name of a user's column where one of ours has that name


def _needs(job: Job, run: Run) -> Call | None:
    if (current := transcript_of(job)) is None:
        return None
    first, reference = made_by(job, named=False), reference_of(job) if is_recognised(job) else None
    return call(
        _identify,
        current,
        None if first == current else first,
        labels_of(job),
        reference,
        people_of(job),
        known_voices(job),
    )


def _identify(
    work: Work,
    current: StoredTranscript,
    first: StoredTranscript | None,
    labels: Mapping[str, str],
    reference: StoredTranscript | None,
    people: People,
    voices: Mapping[str, str],
) -> Facts:
    """The metadata may know a speaker by their present label, or by the label or the number that they had at first."""
    transcript = current.load()
    original = first.load() if first else transcript
    paired = {old: people.paired[new] for old in original.speakers if (new := labels.get(old, old)) in people.paired}
    earlier = replace(people, paired={**voices, **paired}).of(original)
    renamed = [label for label in transcript.speakers if label not in original.speakers]
    rows = {label: row for label in renamed if (row := people.called(label))}
    for old in sorted(earlier, key=lambda old: labels.get(old, old) != old):  # in a merge, the one who stays
        rows.setdefault(labels.get(old, old), earlier[old])
    speakers, roles = {label: dict(rows.get(label, {})) for label in transcript.speakers}, dict(transcript.roles)
    for label, own in speakers.items():
        # The metadata overrules a role that the file came with, and an edit overrules both.
        as_read = {role for old, role in original.roles if labels.get(old, old) == label}
        if roles.get(label) and (roles[label] not in as_read or "role" not in own):
            own["role"] = roles[label]
        if label in renamed and not _is_generic(label, own):
            own.setdefault("person", label)
        elif (name := own.get("name")) and own.get("person") == name and _is_generic(name, own):
            del own["person"]
    theirs = {}
    if reference:
        stated, ours = people.of(truth := reference.load()), {new: old for old, new in people.paired.items()}
        theirs = {label: speakers.get(ours.get(label, ""), stated.get(label, {})) for label in truth.speakers}
    matched = [*rows.values(), *earlier.values()]
    return {
        "speakers": speakers,
        "reference": theirs,
        "unmatched": [label for label, row in people.traits.items() if not any(row is one for one in matched)],
        "coverage": vars(Coverage.of(transcript, current.outline.language if current.outline.detected else None)),
    }


def _is_generic(name: str, traits: Traits) -> bool:
    """Whether it is a name such as Patient or Speaker 2, which does not make two speakers the same person."""
    unnamed = re.fullmatch(r"speaker[ _]?\d+", name, re.IGNORECASE) or (name.isalpha() and is_role(name))
    return bool(unnamed) or name_key(name) == name_key(traits.get("role", ""))


def people_in(run: Run, *, references: bool = False) -> dict[str, Speakers]:
    """By recording and label, what is known of each speaker. A linked voice is the person, where nothing else says.

    With `references`, by the labels of `best_timed`.
    """
    linked = [result.facts["persons"] for result in run.results.values() if "persons" in result.facts]
    spellings: dict[tuple[str, str], str] = {}
    found: dict[str, Speakers] = {}
    for job in (job for job in run.jobs if PEOPLE.name in job.results):
        facts = job.results[PEOPLE.name].facts
        speakers = facts["speakers"]
        voices = {label: {"person": one} for persons in linked for label, one in persons.get(job.id, {}).items()}
        if best_timed(job, references) != transcript_of(job):
            speakers = facts["reference"]
            voices = {theirs: voices[ours] for ours, theirs in people_of(job).paired.items() if ours in voices}
        found[job.id] = everyone = {
            label: {**job.traits, **voices.get(label, {}), **own} for label, own in speakers.items()
        }
        for own in everyone.values():  # "Doctor" typed in the editor is the metadata's "doctor"
            for column in own.keys() & {"person", "role"}:
                own[column] = spellings.setdefault((column, name_key(own[column])), own[column])
    return found


def described(recording: str, label: str, people: Mapping[str, Speakers]) -> Traits:
    """Someone who is not known is a person of their own, which is what a mixed model needs."""
    return {"person": f"{recording}/{label}", **people.get(recording, {}).get(label, {})}


def metadata_column(column: str, ours: Collection[str]) -> str:
    """Its heading in a table whose own columns are `ours`."""
    return f"{column}{METADATA}" if column in ours else column


def metadata_cell(value: str | None) -> str | float | None:
    """As text, a negative number would be taken for a formula and get an apostrophe."""
    return float(value) if value and re.fullmatch(r"-\d*\.?\d+", value) else value


def recording_traits(run: Run) -> dict[str, Traits]:
    """The metadata's columns that are about whole recordings, even where they were typed on each speaker's row."""
    people = people_in(run)
    everyone = [list(speakers.values()) for speakers in people.values()]
    varying = {"person", "name", "role"} | {
        column for own in everyone for traits in own for column in traits if len({one.get(column) for one in own}) > 1
    }
    shared = {
        name: {
            column: value for traits in speakers.values() for column, value in traits.items() if column not in varying
        }
        for name, speakers in people.items()
    }
    return {job.id: {**shared.get(job.id, {}), **job.traits} for job in run.everyone}


PEOPLE = Stage(name="people", phase="diarize", always=True, needs=_needs, cost=0.1)
