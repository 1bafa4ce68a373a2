"""Joining each recording's rows into the run's tidy tables."""

import csv
import shutil
from pathlib import Path

from audio_pipeline.formats.source import MAX_BYTES
from audio_pipeline.runner.steps import Experiment, NoSettings, Setup


def _parts(setup: Setup[NoSettings]) -> list[tuple[str, str, Path]]:
    return [
        (name, content, result.folder / "rows" / name)
        for job in setup.run.jobs
        for result in job.results.values()
        for name, content in result.under("rows").items()
    ]


def _join_all(setup: Setup[NoSettings], folder: Path) -> None:
    tables: dict[str, list[Path]] = {}
    for name, _, path in _parts(setup):
        tables.setdefault(name, []).append(path)
    for name, paths in tables.items():
        join_tables(paths, folder / "out" / name)


def join_tables(paths: list[Path], target: Path) -> None:
    """Stack CSV files under the union of their columns. Cells are copied as they are, already made safe."""
    csv.field_size_limit(MAX_BYTES)
    headers = []
    for path in paths:
        with path.open(encoding="utf-8", newline="") as stream:
            headers.append(next(csv.reader(stream)))
    columns = list(dict.fromkeys(column for header in headers for column in header))
    with target.open("w", encoding="utf-8", newline="") as joined:
        writer = csv.DictWriter(joined, columns, lineterminator="\n")
        writer.writeheader()
        for path, header in zip(paths, headers, strict=True):
            with path.open(encoding="utf-8", newline="") as stream:
                if header == columns:
                    next(csv.reader(stream))
                    shutil.copyfileobj(stream, joined)
                else:
                    writer.writerows(csv.DictReader(stream))


TABLES = Experiment(
    name="tables",
    version=1,
    settings=NoSettings,
    phase="diarize",
    inputs=lambda setup: [(name, content) for name, content, _ in _parts(setup)] or None,
    work=_join_all,
    quick=True,
)
