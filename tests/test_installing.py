import subprocess
import sys
import tomllib
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def test_an_editable_install_offers_the_package_and_nothing_else(tmp_path):
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))
    (folder,) = project["tool"]["hatch"]["build"]["targets"]["wheel"]["dev-mode-dirs"]
    assert [path.name for path in (CHECKOUT / folder).iterdir()] == ["polyfunc"]

    (tmp_path / "polyfunc").mkdir()  # as in the folder above a checkout
    script = (
        f"import sys; sys.path.append({str(CHECKOUT / folder)!r});"
        "import polyfunc.packs; print(polyfunc.__file__)"
    )
    found = subprocess.check_output([sys.executable, "-SE", "-c", script], cwd=tmp_path, text=True)
    assert Path(found.strip()) == CHECKOUT / "polyfunc" / "__init__.py"
