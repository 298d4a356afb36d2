"""What the runners of Python models share: the line to ingot, the report of a failure, and rows as Parquet files.

ingot has the database open, and its DuckDB may be newer than this Python's. So rows cross in files.
"""

import json
import os
import re
import sys
import traceback

HERE = os.path.dirname(os.path.abspath(__file__))

# Parquet would round these types, or has no such type. Quoted names and values are passed over.
CROSS_AS_TEXT = re.compile(
    r"""("[^"]*"|'[^']*')|\b(?:U?HUGEINT|INTERVAL|BIT|BIGNUM|VARINT|TIME_NS|TIME WITH TIME ZONE)\b"""
)


class Link:
    """One JSON document to a line, on the streams that this process was started with.

    The user's code gets other streams, so that whatever it prints or reads does no harm.
    """

    def __init__(self):
        self._answers = os.fdopen(os.dup(0), encoding="utf-8")
        self._messages = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.request = json.loads(self._answers.readline())

    def tell(self, **message):
        self._messages.write(json.dumps(message) + "\n")
        self._messages.flush()

    def query(self, sql):
        """Runs a statement on the target, in the model's transaction. The rows come as text."""
        self.tell(kind="query", sql=sql)
        return json.loads(self._answers.readline())

    def save(self, sql, path):
        """Has the target write the rows of a query to a Parquet file."""
        self.tell(kind="save", sql=sql, path=path)
        self._answers.readline()


class Refusal(Exception):
    """A mistake of the user's that the runner found."""

    def __init__(self, message, advice):
        super().__init__(message)
        self.advice = advice


def _report(error, path):
    frames = traceback.extract_tb(error.__traceback__)
    own = [at for at, frame in enumerate(frames) if os.path.abspath(frame.filename) == path]
    shown = [frame for frame in frames[own[0] :] if os.path.dirname(frame.filename) != HERE] if own else []
    line = frames[own[-1]].lineno if own else None
    if isinstance(error, SyntaxError) and os.path.abspath(error.filename or "") == path:
        line = error.lineno
    is_refusal = isinstance(error, Refusal)
    return {
        "message": str(error) if is_refusal else "%s: %s" % (type(error).__name__, error),
        "advice": error.advice if is_refusal else None,
        "missing": error.name if isinstance(error, ModuleNotFoundError) else None,
        "traceback": "".join(traceback.format_list(shown)).rstrip(),
        "line": line,
        "python": sys.executable,
    }


def serve(work):
    """`work` takes the link, and gives a query of the rows that ingot is to store, or None."""
    link = Link()
    sys.path[:0] = link.request["importPaths"]
    try:
        link.tell(kind="done", rows=work(link))
    except (Exception, SystemExit) as error:
        link.tell(kind="failed", **_report(error, link.request["file"]))


def quoted(*names):
    return ".".join('"%s"' % name.replace('"', '""') for name in names)


def literal(text):
    return "'%s'" % text.replace("'", "''")


def packed(columns):
    """The select list that puts columns, each a name and a type, in a form that Parquet holds exactly."""
    wire = [CROSS_AS_TEXT.sub(lambda found: found.group(1) or "VARCHAR", kind) for _, kind in columns]
    return ", ".join("CAST(#%d AS %s) AS c%d" % (at + 1, kind, at) for at, kind in enumerate(wire))


def unpacked(columns, path):
    """The query that reads such a file back."""
    items = ("CAST(c%d AS %s) AS %s" % (at, kind, quoted(name)) for at, (name, kind) in enumerate(columns))
    return "SELECT %s FROM read_parquet(%s)" % (", ".join(items), literal(path))


def save_relation(relation, path):
    """Writes the rows of a DuckDB relation, and gives the query that reads them."""
    columns = [(name, str(kind).replace('"NULL"', "INTEGER")) for name, kind in zip(relation.columns, relation.types)]
    relation.project(packed(columns)).write_parquet(path)
    return unpacked(columns, path)
