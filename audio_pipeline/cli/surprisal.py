"""`audio-pipeline surprisal`: how surprising the second of two turns is, by who says it."""

import argparse
from pathlib import Path


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "surprisal",
        help="score two-turn stimuli with a speaker-aware language model",
        description="Give the surprisal of each second turn and of its words, in nats, as spoken by the same speaker "
        "as the first turn and by a different one.",
    )
    add = parser.add_argument
    add("stimuli", metavar="STIMULI.csv", type=Path, help="first, second; optionally condition, speaker, response_time")
    add("--out", metavar="FILE", type=Path, required=True, help="a CSV with a row for each stimulus")
    add("--words", metavar="FILE", type=Path, help="also write a CSV with a row for each word")
    add("--model", metavar="M", default="shipped", help="a dialogue model that you tuned, or any causal model as it is")
    add("--device", metavar="D", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from audio_pipeline.errors import InputError
    from audio_pipeline.turns.dialogue.stimuli import cells, correlations, write_surprisals, write_words
    from audio_pipeline.turns.dialogue.surprisal import surprisal

    targets = [(path, write) for path, write in ((args.out, write_surprisals), (args.words, write_words)) if path]
    if len({args.stimuli.resolve(), *(path.resolve() for path, _ in targets)}) <= len(targets):
        raise InputError("the stimuli, --out and --words must be different files")
    for path, _ in targets:
        if path.suffix.lower() not in (".csv", ".tsv") or path.is_dir():
            raise InputError(f"{path} is not a name for a table: give a file that ends in .csv or .tsv")
    results = surprisal(args.stimuli, args.model, args.device)
    for path, write in targets:
        try:
            write(path, results)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error
    means = cells(results)
    width = max(len("condition"), *(len(row["condition"]) for row in means))
    print(f"{'condition':{width}}  speaker    stimuli  per turn  per word")
    for row in means:
        print("{condition:{0}}  {speaker:9}  {stimuli:7}  {per_turn:8.2f}  {per_word:8.2f}".format(width, **row))
    for row in correlations(results):
        figures = "Pearson {pearson:.3f} (p = {p:.3g}), Spearman {spearman:.3f}, n = {stimuli}".format(**row)
        print(f"Response time against surprisal ({row['surprisal']}): {figures}")
    return 0
