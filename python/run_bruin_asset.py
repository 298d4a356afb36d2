"""Runs a Bruin Python asset: as a script, or by calling its `materialize` and handing the rows to ingot.

It needs no package but those that the asset's own result comes from.
"""

import datetime
import decimal
import importlib.util
import json
import os
import runpy

from ingot_link import Refusal, literal, quoted, save_relation, serve

# A bool is an int, and a datetime a date, so each comes before that.
TYPES = [
    (bool, "BOOLEAN"),
    (int, "BIGINT"),
    (float, "DOUBLE"),
    (decimal.Decimal, "DECIMAL(38,9)"),
    (datetime.datetime, "TIMESTAMP"),
    (datetime.date, "DATE"),
    (datetime.time, "TIME"),
    (bytes, "BLOB"),
    ((dict, list, tuple), "JSON"),
]
WIDENINGS = [["BIGINT", "DECIMAL(38,9)", "DOUBLE"], ["DATE", "TIMESTAMP", "TIMESTAMPTZ"]]


def type_of(value):
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return "TIMESTAMPTZ"
    return next((name for kind, name in TYPES if isinstance(value, kind)), "VARCHAR")


def common_type(kinds):
    if len(kinds) == 1:
        return next(iter(kinds))
    return next((max(kinds, key=order.index) for order in WIDENINGS if kinds and kinds <= set(order)), "VARCHAR")


def text_of(value):
    if isinstance(value, bytes):
        return "".join("\\x%02X" % byte for byte in value)
    return json.dumps(value, default=str) if isinstance(value, (dict, list, tuple)) else str(value)


class Records:
    """Dictionaries, written as they come. Each is a line of texts, and a column's type is known only in the end."""

    def __init__(self, path):
        self._path, self._file, self._kinds = path, open(path, "w", encoding="utf-8"), {}

    def add(self, record):
        cells = {}
        for name, value in record.items():
            # NumPy's scalars stand for Python's.
            value = value.item() if type(value).__module__ == "numpy" and value.ndim == 0 else value
            kinds = self._kinds.setdefault(name, set())
            if value is not None:
                kinds.add(type_of(value))
                cells[name] = text_of(value)
        self._file.write(json.dumps({"cells": [cells.get(name) for name in self._kinds]}) + "\n")

    def queries(self):
        self._file.close()
        items = [
            "CAST(cells[%d] AS %s) AS %s" % (at + 1, common_type(kinds), quoted(str(name)))
            for at, (name, kinds) in enumerate(self._kinds.items())
        ]
        source = "read_ndjson(%s, columns = {cells: 'VARCHAR[]'})" % literal(self._path)
        return ["SELECT %s FROM %s" % (", ".join(items), source)] if items else []


def library_of(value):
    return type(value).__module__.split(".")[0].lstrip("_")


def save_frame(frame, path):
    """Gives the query that reads it back."""
    library = library_of(frame)
    if library == "polars":
        frame.lazy().collect().write_parquet(path)
    elif library == "duckdb":
        return save_relation(frame, path)
    elif library == "pandas" and not importlib.util.find_spec("pyarrow") and importlib.util.find_spec("duckdb"):
        return save_relation(importlib.import_module("duckdb").from_df(frame), path)
    else:
        import pyarrow.parquet

        table = pyarrow.Table.from_pandas(frame) if library == "pandas" else pyarrow.table(frame)
        pyarrow.parquet.write_table(table, path, coerce_timestamps="us", allow_truncated_timestamps=True)
    return "SELECT * FROM read_parquet(%s)" % literal(path)


def save(result, folder):
    """A result is a data frame, or any nesting of lists and generators over data frames and dictionaries."""
    records, frames = Records(os.path.join(folder, "records.json")), []

    def add(part):
        if isinstance(part, dict):
            records.add(part)
        elif library_of(part) in ("pandas", "polars", "pyarrow", "duckdb"):
            if len(part.columns) > 0:
                frames.append(save_frame(part, os.path.join(folder, "rows-%d.parquet" % len(frames))))
        elif hasattr(part, "__iter__") and not isinstance(part, (str, bytes)):
            for each in part:
                add(each)
        else:
            raise Refusal(
                "materialize() gave a %s, which is no table and no row." % type(part).__name__,
                "Return or yield a pandas or Polars data frame, an Arrow table, or dictionaries.",
            )

    if result is not None:
        add(result)
    return " UNION ALL BY NAME ".join(frames + records.queries()) or None


def run(link):
    path, module = link.request["file"], link.request["module"]
    if link.request["materializes"]:
        names = vars(importlib.import_module(module)) if module else runpy.run_path(path)
        if not callable(names.get("materialize")):
            raise Refusal("The file has no function named materialize.", "Define it, or remove materialization.")
        return save(names["materialize"](), link.request["folder"])
    try:
        if module:
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(path, run_name="__main__")
    except SystemExit as ending:
        if ending.code:
            raise
    return None


if __name__ == "__main__":
    serve(run)
