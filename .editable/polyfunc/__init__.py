"""What an editable install puts on the path. It replaces itself with the checkout's package.

With the checkout itself on the path, `tests` and `docs` could be imported from anywhere. An import
hook would lose to any folder called polyfunc in the working directory, such as the checkout.
"""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

spec = spec_from_file_location(__name__, Path(__file__).parents[2] / __name__ / "__init__.py")
sys.modules[__name__] = package = module_from_spec(spec)
spec.loader.exec_module(package)
