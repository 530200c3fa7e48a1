"""Divide very many classes into families of look-alikes, which are judged one at a time.

Judging needs the distance from every example to every class of its family.
"""

import numpy as np

from mirrorscope.arrays import Floats, Ints


def families(embeddings: Floats, most: int) -> list[Ints]:
    """A class's embedding is the same as its reflection's, so swap partners lie close."""
    from sklearn.decomposition import PCA
    from sklearn.neighbors import NearestNeighbors

    everything = np.arange(len(embeddings))
    if len(embeddings) <= most:
        return [everything]
    nearest = (
        NearestNeighbors(n_neighbors=1).fit(embeddings).kneighbors(return_distance=False)[:, 0]
    )
    # Two classes that are each other's nearest get one place, so that no cut runs between them.
    stand_in = np.where(nearest[nearest] == everything, np.minimum(nearest, everything), everything)

    def divided(own: Ints) -> list[Ints]:
        if len(own) <= most:
            return [np.sort(own)]
        places, place_of = np.unique(stand_in[own], return_inverse=True)
        along = PCA(1, random_state=0).fit_transform(embeddings[places])[:, 0]
        first = np.isin(place_of, np.argsort(along, kind="stable")[: len(places) // 2])
        return divided(own[first]) + divided(own[~first])

    return divided(everything)
