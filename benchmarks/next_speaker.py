"""The dialogue model's one pass beside a prompt per item, and what the rankers cost: CPU seconds on AMI's test set."""

import argparse
import time
from pathlib import Path

from audio_pipeline import corpora, predict_next_speakers
from audio_pipeline.language_model import LanguageModel
from audio_pipeline.turns.dialogue.card import find_tuned_model
from audio_pipeline.turns.dialogue.model import DialogueModel
from audio_pipeline.turns.next_speaker.items import find_items, sample
from audio_pipeline.turns.next_speaker.prompts import Prompter


def timed(function, *arguments):
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds AMI's annotations")
    parser.add_argument("--prompts", type=int, default=300, help="how many to time; 0 for all")
    args = parser.parse_args()
    sources = corpora.sources(corpora.load("ami"), args.data)
    meetings = [one.reference for source in sources if source.split == "test" for one in source.read()]
    hours = sum(max(word.end for word in meeting.words) for meeting in meetings) / 3600
    rankers = sum(timed(predict_next_speakers, meeting) for meeting in meetings)
    print(f"rankers, three tasks, loaded anew for each meeting: {rankers / hours:.2f} s per hour of talk")

    items = [find_items(meeting)["text"] for meeting in meetings]
    base, tuned = find_tuned_model("shipped")
    one_pass = timed(DialogueModel(base, "cpu", tuned.path).next_speakers, [(one.lines, one.speakers) for one in items])
    print(f"one pass: {one_pass:.1f} s, or {one_pass / hours:.1f} s per hour of talk")
    questions = sample(items, args.prompts)
    prompts = timed(Prompter(LanguageModel(base, "cpu")).ask, questions) * sum(map(len, items)) / len(questions)
    print(f"a prompt per item: {prompts:.0f} s, from {len(questions)} items; {prompts / one_pass:.1f} times as long")


if __name__ == "__main__":
    main()
