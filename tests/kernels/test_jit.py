import numba
from numba.core import caching

from polyfunc.kernels import jit


def test_kernels_compile_where_no_cache_can_be_written(monkeypatch):
    def refuse(locator):
        raise PermissionError

    def double(x):
        return 2 * x

    locator = getattr(caching, "_CacheLocator", None) or caching.CacheLocator
    monkeypatch.setattr(locator, "ensure_cache_path", refuse)
    compiled = jit.kernel(double)
    assert compiled(21) == 42
    assert compiled.signatures == [(numba.int64,)]
    assert compiled.stats.cache_path is None
