"""`python -m polyfunc` is the `polyfunc` command."""

from polyfunc.cli import main

if __name__ == "__main__":
    main(prog_name="polyfunc")
