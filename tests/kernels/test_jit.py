import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numba
from numba.core import caching

from polyfunc.kernels import jit

PACKAGE = Path(jit.__file__).parents[1]
PROBE = """
from polyfunc.kernels.jit import kernel
from polyfunc.kernels.probed import answer

@kernel
def ask():
    return answer()

print(ask(), "loaded" if ask.stats.cache_hits else "compiled")
"""
PROBED = """
from polyfunc.kernels.jit import helper
from polyfunc.language.tokens import PROBED

@helper
def answer():
    return PROBED
"""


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


def test_an_upgrade_of_what_a_kernel_calls_recompiles_it(tmp_path):
    copy = tmp_path / "polyfunc"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    helper, tokens = copy / "kernels" / "probed.py", copy / "language" / "tokens.py"
    (copy / "kernels" / "probe.py").write_text(PROBE)
    helper.write_text(PROBED)
    tokens.write_text(tokens.read_text() + "PROBED = 1\n")

    def run():
        command = [sys.executable, "-c", "import polyfunc.kernels.probe"]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert [run(), run()] == ["1 compiled", "1 loaded"]
    helper.write_text(PROBED.replace("return PROBED", "return 10 * PROBED"))
    assert run() == "10 compiled"
    tokens.write_text(tokens.read_text() + "PROBED = 2\n")
    assert run() == "20 compiled"


def test_the_cache_is_keyed_on_all_that_kernels_import():
    kernels = "".join(path.read_text("utf-8") for path in PACKAGE.glob("kernels/*.py"))
    modules = set(re.findall(r"(?:from|import) polyfunc\.([\w.]+)", kernels)) - {"kernels"}
    files = {PACKAGE / f"{module.replace('.', '/')}.py" for module in modules}
    assert PACKAGE / "language" / "tokens.py" in files
    assert files <= set(jit.SOURCES)
