"""Divide very many classes into families of look-alikes, which are judged one at a time.

Judging needs the distance from every example to every class of its family.
"""

import numpy as np

from mirrorscope.arrays import Floats, Ints


def families(looks: Floats, most: int) -> list[Ints]:
    """`looks` (classes, D) are the same for a class and its reflection, so partners lie close."""
    from sklearn.decomposition import PCA
    from sklearn.neighbors import NearestNeighbors

    everything = np.arange(len(looks))
    if len(looks) <= most:
        return [everything]
    nearest = NearestNeighbors(n_neighbors=1).fit(looks).kneighbors(return_distance=False)[:, 0]
    # Two classes that are each other's nearest get one place, so that no cut runs between them.
    stand_in = np.where(nearest[nearest] == everything, np.minimum(nearest, everything), everything)

    def divided(own: Ints) -> list[Ints]:
        if len(own) <= most:
            return [np.sort(own)]
        places, place_of = np.unique(stand_in[own], return_inverse=True)
        along = PCA(1, random_state=0).fit_transform(looks[places])[:, 0]
        first = np.isin(place_of, np.argsort(along, kind="stable")[: len(places) // 2])
        return divided(own[first]) + divided(own[~first])

    return divided(everything)
