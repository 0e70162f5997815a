"""Fits one of scikit-learn's factorisations. bench/peer.R starts it, in a folder with counts.mtx."""

import sys
import time
from pathlib import Path

import numpy as np
from scipy.io import mmread
from sklearn.decomposition import NMF, LatentDirichletAllocation


def make_model(peer: str, rank: int, iterations: int) -> NMF | LatentDirichletAllocation:
    if peer == "sklearn-nmf":
        return NMF(rank, solver="mu", beta_loss=1, max_iter=iterations, tol=0, random_state=1)
    return LatentDirichletAllocation(
        rank, doc_topic_prior=0.25, topic_word_prior=0.1, learning_method="online",
        max_iter=iterations, random_state=1,
    )


folder = Path(sys.argv[1])
counts = mmread(folder / "counts.mtx", spmatrix=False).T.tocsr().astype(float)
model = make_model(sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
start = time.process_time()
samples = model.fit_transform(counts)
print(time.process_time() - start)
np.ascontiguousarray(samples).tofile(folder / "h.bin")
np.ascontiguousarray(model.components_).tofile(folder / "w.bin")
