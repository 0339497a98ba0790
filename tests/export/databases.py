"""The real engines behind each dialect, under one interface."""

import datetime
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import duckdb
import pandas as pd
import psycopg
import pytest

_TYPES = {
    "boolean": "BOOLEAN",
    "integer": "BIGINT",
    "floating": "DOUBLE PRECISION",
    "datetime": "TIMESTAMP",
    "date": "DATE",
    "time": "TIME",
    "timedelta": "INTERVAL",
}
_FAR_FROM_UTC = "SET TIME ZONE 'Pacific/Auckland'"


def _name(label):
    return '"' + str(label).replace('"', '""') + '"'


def _type(cells):
    kind = pd.api.types.infer_dtype(cells.dropna())
    is_zoned = kind == "datetime" and cells.dropna().iloc[0].tzinfo
    return "TIMESTAMPTZ" if is_zoned else _TYPES.get(kind, "TEXT")


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection, self._table = dialect, connection, None

    def load(self, table):
        """Make the table `data`, with each column in its own type, and the rows' `row_place`."""
        if table is self._table:
            return
        self._table, cells = table, table.astype(object).assign(row_place=range(len(table)))
        columns = ", ".join(f"{_name(label)} {_type(each)}" for label, each in cells.items())
        rows = (", ".join(map(self._literal, row)) for row in cells.to_numpy().tolist())
        self.connection.execute("DROP TABLE IF EXISTS data")
        self.connection.execute(f"CREATE TABLE data ({columns})")
        self.connection.execute(f"INSERT INTO data VALUES ({'), ('.join(rows)})")

    def _literal(self, cell):
        if pd.isna(cell):
            return "NULL"
        if isinstance(cell, datetime.timedelta):
            cell = f"{cell.total_seconds()}" + " seconds" * (self.dialect != "sqlite")
        return str(cell) if isinstance(cell, bool) else "'" + str(cell).replace("'", "''") + "'"

    def predict(self, model, table):
        self.load(table)
        sql = model.to_sql(dialect=self.dialect)
        if not sql.startswith("WITH"):
            return self._column(f"SELECT {sql} FROM data ORDER BY row_place")
        values = self._column(f"SELECT prediction FROM ({sql}) AS series")
        assert len(values) == len(table)
        keys = [key for key in (model.group_by, model.order_by) if key]
        return [values[place] for place in table.sort_values(keys).index.argsort()]

    def _column(self, query):
        return [value for (value,) in self.connection.execute(query).fetchall()]


@contextmanager
def open_sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield connection


@contextmanager
def open_duckdb():
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.execute(_FAR_FROM_UTC)
        yield connection


@contextmanager
def open_postgresql():
    """A server of Debian's PostgreSQL, in a temporary folder."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    if not programs:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    owner = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, owner)
        run = partial(subprocess.run, user=owner, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        control = [programs[-1], "--pgdata=cluster"]
        run([*control, "init", "-o", "-U tester -A trust -E UTF8 --no-locale --no-sync"])
        run([*control, "start", "--log=log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F"])
        try:
            address = f"postgresql://tester@127.0.0.1:{port}/postgres"
            with psycopg.connect(address, autocommit=True) as connection:
                connection.execute(_FAR_FROM_UTC)
                yield connection
        finally:
            run([*control, "stop", "--mode=immediate"])


OPENERS = {"sqlite": open_sqlite, "duckdb": open_duckdb, "postgresql": open_postgresql}
