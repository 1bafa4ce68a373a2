"""Boosted trees for yes/no questions: fitted by scikit-learn, kept as plain arrays, and applied without it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audio_pipeline.errors import ModelError
from audio_pipeline.features.compiled import compiled
from audio_pipeline.files import replacing

FORMAT = 1  # of every model file under turns/
Columns = Mapping[str, NDArray[Any]]  # feature name -> one value per row; NaN is missing


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write a model as an NPZ file that carries the format's version."""
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, format=FORMAT, **arrays)


def load_arrays(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        version = arrays.pop("format")
    except Exception as error:  # NumPy, zipfile and zlib each have errors of their own
        raise ModelError(f"{path} is not a model that audio-pipeline wrote: {error}") from error
    if version > FORMAT:
        raise ModelError(f"{path} was written by a later release of audio-pipeline")
    return arrays


def sigmoid(logits: NDArray[Any]) -> NDArray[np.float64]:
    return 0.5 + 0.5 * np.tanh(np.asarray(logits, np.float64) / 2)


def matrix(columns: Columns, names: NDArray[np.str_] | list[str]) -> NDArray[np.float32]:
    """(rows, names)."""
    return np.stack([np.asarray(columns[name], np.float32) for name in names], axis=1)


@dataclass(frozen=True)
class Trees:
    """All trees' nodes end to end. A leaf has feature -1, and its score in `value`; a split has its threshold there."""

    names: NDArray[np.str_]
    bias: NDArray[np.float64]
    roots: NDArray[np.int32]
    feature: NDArray[np.int16]
    value: NDArray[np.float64]
    children: NDArray[np.int32]  # (nodes, 3): where values at most the threshold, above it, and missing ones go

    @classmethod
    def fit(
        cls,
        columns: Columns,
        labels: NDArray[Any],
        *,
        weights: NDArray[Any] | None = None,
        trees: int = 300,
        leaves: int = 31,
        rate: float = 0.08,
        leaf_size: int = 40,
        feature_share: float = 0.5,
        l2: float = 5.0,
    ) -> "Trees":
        """The same data gives the same trees. `labels` must hold both classes."""
        from sklearn.ensemble import HistGradientBoostingClassifier

        names = [name for name, column in columns.items() if not np.isnan(column).all()]
        model = HistGradientBoostingClassifier(
            max_iter=trees,
            max_leaf_nodes=leaves,
            learning_rate=rate,
            min_samples_leaf=leaf_size,
            max_features=feature_share,
            l2_regularization=l2,
            early_stopping=False,
            random_state=0,
        ).fit(matrix(columns, names), np.asarray(labels, bool), sample_weight=weights)
        parts = [predictor.nodes for (predictor,) in model._predictors]
        sizes = [len(part) for part in parts]
        nodes, roots = np.concatenate(parts), np.cumsum([0, *sizes[:-1]])
        left, right, leaf = nodes["left"], nodes["right"], nodes["is_leaf"].astype(bool)
        children = np.stack([left, right, np.where(nodes["missing_go_to_left"], left, right)], axis=1)
        return cls(
            np.array(names),
            np.ravel(model._baseline_prediction),
            roots.astype(np.int32),
            np.where(leaf, -1, nodes["feature_idx"]).astype(np.int16),
            np.where(leaf, nodes["value"], nodes["num_threshold"]),
            (children + np.repeat(roots, sizes)[:, None]).astype(np.int32),
        )

    def logits(self, columns: Columns) -> NDArray[np.float64]:
        """Log odds of yes, one per row. Columns are found by name, and others are ignored."""
        return self.bias + _walk(matrix(columns, self.names), self.roots, self.feature, self.value, self.children)

    def probabilities(self, columns: Columns) -> NDArray[np.float64]:
        return sigmoid(self.logits(columns))

    def arrays(self, prefix: str = "") -> dict[str, NDArray[Any]]:
        """For `save_arrays`. A prefix lets several models share one file."""
        return {prefix + name: array for name, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], prefix: str = "") -> "Trees":
        return cls(*(arrays[prefix + field.name] for field in fields(cls)))


@compiled
def _walk(
    rows: NDArray[np.float32],
    roots: NDArray[np.int32],
    feature: NDArray[np.int16],
    value: NDArray[np.float64],
    children: NDArray[np.int32],
) -> NDArray[np.float64]:
    total = np.zeros(len(rows))
    for first in range(0, len(rows), 256):  # a block of rows and one tree stay in the processor's cache
        for root in roots:
            for row in range(first, min(first + 256, len(rows))):
                node = root
                while feature[node] >= 0:
                    x = rows[row, feature[node]]
                    node = children[node, int(x > value[node]) + 2 * int(np.isnan(x))]
                total[row] += value[node]
    return total
