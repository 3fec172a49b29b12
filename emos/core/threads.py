"""Keeping the numerical libraries to one thread."""

import functools
from contextlib import AbstractContextManager

from threadpoolctl import ThreadpoolController

# Finding the libraries takes a tenth of a small fit.
_thread_pools = functools.cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[object]:
    """The matrices are small, and waking BLAS threads costs more than they give."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1)
    return limit
