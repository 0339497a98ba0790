"""The `polyfunc` command, which is also `python -m polyfunc`."""

import gc

from polyfunc.cli import main


def run() -> None:
    """Spare a short process a quarter of its time, spent looking for garbage among its imports."""
    gc.set_threshold(100_000)
    try:
        main(prog_name="polyfunc")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
