"""Fits a peer that is written for Python. bench/peer.R starts it, in a folder with counts.mtx."""

import sys
import time
from pathlib import Path

import numpy as np
from scipy.io import mmread
from scipy.sparse import csr_array

# The samples' factor, the features' factor, and the seconds.
Fit = tuple[np.ndarray, np.ndarray, float]


def fit_sklearn(counts: csr_array, peer: str, rank: int, iterations: int) -> Fit:
    from sklearn.decomposition import NMF, LatentDirichletAllocation

    if peer == "sklearn-nmf":
        model = NMF(rank, solver="mu", beta_loss=1, max_iter=iterations, tol=0, random_state=1)
    else:
        model = LatentDirichletAllocation(
            rank, doc_topic_prior=0.25, topic_word_prior=0.1, learning_method="online",
            max_iter=iterations, random_state=1,
        )
    start = time.process_time()
    samples = model.fit_transform(counts)
    return samples, model.components_, time.process_time() - start


def fit_tomotopy(counts: csr_array, rank: int, iterations: int) -> Fit:
    import tomotopy

    model = tomotopy.LDAModel(k=rank, alpha=0.25, eta=0.1, seed=1)
    model.optim_interval = 0
    filled = np.flatnonzero(np.diff(counts.indptr))
    for row in filled:
        cells = slice(counts.indptr[row], counts.indptr[row + 1])
        tokens = np.repeat(counts.indices[cells], counts.data[cells].astype(int))
        model.add_doc(tokens.astype(str).tolist())
    start = time.process_time()
    model.train(iterations, workers=1)
    seconds = time.process_time() - start

    samples = np.full((counts.shape[0], rank), 1 / rank)
    samples[filled] = [document.get_topic_dist() for document in model.docs]
    features = np.full((rank, counts.shape[1]), 0.1)
    used = [int(word) for word in model.used_vocabs]
    features[:, used] = [model.get_topic_word_dist(k, normalize=False) for k in range(rank)]
    return samples, features, seconds


folder, peer, rank, iterations = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
counts = mmread(folder / "counts.mtx", spmatrix=False).T.tocsr().astype(float)
samples, features, seconds = (
    fit_tomotopy(counts, rank, iterations)
    if peer == "tomotopy"
    else fit_sklearn(counts, peer, rank, iterations)
)
print(seconds)
np.ascontiguousarray(samples).tofile(folder / "h.bin")
np.ascontiguousarray(features).tofile(folder / "w.bin")
