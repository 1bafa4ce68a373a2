"""Grouping clips by voice."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from audio_pipeline.audio import Samples
from audio_pipeline.speech.clips import Clips


def cluster(clips: Clips, vectors: Samples, speakers: int | None) -> NDArray[np.float64]:
    """(clips, speakers): how well each clip fits each speaker."""
    tree = linkage(vectors, "ward")
    labels = fcluster(tree, speakers or 2, "maxclust")
    centres = np.stack([vectors[labels == k].mean(0) for k in np.unique(labels)])
    return vectors @ (centres / np.linalg.norm(centres, axis=1, keepdims=True)).T
