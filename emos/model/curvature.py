"""Coordinates in which a Gauss-Newton Hessian is the identity, without ever forming the whole of it.

A site's own parameters meet no other site's, so the Hessian has the shape of an arrow:

    H = ⎡ G  Cᵀ ⎤    G for the shared parameters, and B with a small block for each site.
        ⎣ C  B  ⎦

The sites are eliminated first, which leaves G − Cᵀ·B⁻¹·C. Work then grows in step with the sites.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emos.core.arrays import Array


@dataclass(frozen=True)
class Curvature:
    """A vector holds the shared parameters, and then each site's in turn."""

    # [shared, shared] and [site, term, term]: the inverse transposes of the Cholesky factors.
    shared_basis: Array
    site_basis: Array
    # [site · term, shared]: B⁻¹·C, how the sites' best values follow the shared ones.
    follows: Array

    @classmethod
    def of(
        cls, shared: Array, ridge: Array, own: Array | None = None, rows_of_site: Sequence[Array] = ()
    ) -> "Curvature":
        """From the weighted derivatives, [shared, row] and [term, row], and each parameter's ridge.

        A site's rows are gathered fastest from arrays in Fortran order.
        """
        count, own = len(shared), shared[:0] if own is None else own
        blocks = np.zeros((len(rows_of_site), len(own), len(own)))
        cross = np.zeros((len(rows_of_site), len(own), count))
        for site, rows in enumerate(rows_of_site):
            terms = own.T.take(rows, axis=0).T
            blocks[site] = terms @ terms.T + np.diag(ridge[count + site * len(own) :][: len(own)])
            cross[site] = terms @ shared.T.take(rows, axis=0)
        follows = np.linalg.solve(blocks, cross).reshape(-1, count)
        remaining = shared @ shared.T + np.diag(ridge[:count]) - cross.reshape(-1, count).T @ follows
        return cls(_basis(remaining), _basis(blocks), follows)

    def unwhitened(self, step: Array) -> Array:
        """A step in the whitened coordinates, as a change of the parameters."""
        shared, own = self._split(step)
        shared = self.shared_basis @ shared
        return np.concatenate([shared, np.einsum("sij,sj->si", self.site_basis, own).ravel() - self.follows @ shared])

    def whitened(self, gradient: Array) -> Array:
        """A gradient in the parameters, as one in the whitened coordinates."""
        shared, own = self._split(gradient)
        shared = (shared - own.ravel() @ self.follows) @ self.shared_basis
        return np.concatenate([shared, np.einsum("sij,si->sj", self.site_basis, own).ravel()])

    def _split(self, vector: Array) -> tuple[Array, Array]:
        return vector[: len(self.shared_basis)], vector[len(self.shared_basis) :].reshape(self.site_basis.shape[:2])


def _basis(hessian: Array) -> Array:
    return np.asarray(np.linalg.inv(np.linalg.cholesky(hessian)).swapaxes(-1, -2))
