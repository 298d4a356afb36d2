"""Runs the `model` function of a dbt Python model, and hands its rows to ingot."""

import functools
import importlib.util
import os
import sys

from ingot_link import Refusal, save_relation, serve


class Config:
    def __init__(self, values):
        self._values = values

    def __call__(self, *args, **settings):
        """These settings were read with the project."""

    def get(self, key, default=None):
        return self._values.get(key, default)

    def meta_get(self, key, default=None):
        return (self._values.get("meta") or {}).get(key, default)


class This:
    def __init__(self, database, schema, identifier, text):
        self.database, self.schema, self.identifier, self._text = database, schema, identifier, text

    def __repr__(self):
        return self._text


class Dbt:
    def __init__(self, request, session):
        self.config = Config(request["config"])
        self.this = This(**request["this"])
        self.is_incremental = request["isIncremental"]
        self._inputs = {tuple(each["call"]): each["sql"] for each in request["inputs"]}
        self._session = session
        self._fetch = functools.lru_cache(maxsize=None)(session.fetch)

    def ref(self, *names, v=None, version=None):
        return self._read("ref", *names, str(v or version or ""))

    def source(self, *names):
        return self._read("source", *names, "")

    def _read(self, *call):
        if call not in self._inputs:
            raise Refusal(
                "%s is not among the inputs that were found in the file." % ".".join(map(str, call[1:-1])),
                "Write the call as dbt.%s(...), with the names as plain text." % call[0],
            )
        return self._session.connection.sql(self._fetch(self._inputs[call]))


def load(path):
    spec = importlib.util.spec_from_file_location("_model_" + os.path.basename(path)[:-3], path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Not through the loader, which would leave a __pycache__ among the models.
    exec(compile(spec.loader.get_source(spec.name), path, "exec"), module.__dict__)
    if not callable(getattr(module, "model", None)):
        raise Refusal("The file has no function named model.", "Define model(dbt, session), and return the rows.")
    return module.model


def save(result, session):
    import duckdb

    if isinstance(result, duckdb.DuckDBPyRelation):
        return save_relation(result, session.next_file())
    if type(result).__module__ == "builtins":
        raise Refusal(
            "model() returned %s, which is no table." % ("None" if result is None else "a " + type(result).__name__),
            "Return a DuckDB relation, a pandas or Polars data frame, or an Arrow table.",
        )
    # A stream of batches may still be reading from the model's own connection.
    with session.connection.cursor() as cursor:
        cursor.register("_ingot_result", result)
        return save_relation(cursor.sql("FROM _ingot_result"), session.next_file())


def run(link):
    # Here, so that a Python without duckdb is reported like any other failure.
    from ingot_session import Session

    session = Session(link)
    result = load(link.request["file"])(Dbt(link.request, session), session.connection)
    rows = save(result, session)
    session.write_back()
    return rows


if __name__ == "__main__":
    serve(run)
