"""Looking at entity vectors. They are compared by direction, since length mostly tells how common an entity is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.manifold import TSNE
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.preprocessing import normalize


def plane(vectors: NDArray[np.float32], seed: int) -> NDArray[np.float32]:
    """[entity, 2] by t-SNE."""
    perplexity = min(30, len(vectors) / 3)
    # A finer angle or more steps take twice as long, and keep no more neighbours together.
    layout = TSNE(perplexity=perplexity, max_iter=350, angle=0.8, random_state=seed)
    return np.asarray(layout.fit_transform(normalize(vectors)))


def agreement(vectors: NDArray[np.float32], types: NDArray[Any], seed: int) -> float:
    """Adjusted mutual information between the types and as many k-means clusters: 0 by chance, 1 at best."""
    clusters = KMeans(len(set(types)), n_init=4, random_state=seed).fit_predict(normalize(vectors))
    return float(adjusted_mutual_info_score(types, clusters))
