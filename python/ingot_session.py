"""The `session` of a dbt Python model: a DuckDB of its own that stands for the target.

A table of the target is copied in when a statement first names it. What the model has changed is copied back.
"""

import contextlib
import functools
import itertools
import os
import re
import sys

import duckdb
from ingot_link import literal, packed, quoted, save_relation, unpacked

TAKE_SQL = ("execute", "executemany", "sql", "query", "from_query", "table", "view", "append")

# DuckDB takes these settings only as it starts.
AT_START = re.compile(r"allow_|access_mode|custom_user_agent|duckdb_api|disable_database_invalidation", re.IGNORECASE)
CALL = compile("_ingot_call()", __file__, "eval")

RELATIONS = """
    SELECT database_name, schema_name, table_name, sql FROM duckdb_tables() WHERE NOT temporary
    UNION ALL
    SELECT database_name, schema_name, view_name, NULL FROM duckdb_views() WHERE NOT temporary AND NOT internal"""


def _names(sql, name):
    return re.search(r"(?<!\w)%s(?!\w)" % re.escape(name), sql, re.IGNORECASE) is not None


def _connect(path, profile, zone):
    settings = {"TimeZone": zone, **profile["settings"]}
    connection = duckdb.connect(path, config={name: settings[name] for name in settings if AT_START.match(name)})
    for extension in profile["extensions"]:
        try:
            connection.execute("LOAD %s" % literal(extension))
        except duckdb.Error:
            connection.execute("INSTALL {0}; LOAD {0}".format(literal(extension)))
    for statement in profile["secrets"]:
        # This Python may lack the extension. Only a model that reads with the secret should fail for that.
        with contextlib.suppress(duckdb.Error):
            connection.execute(statement)
    for name in sorted(settings, key=lambda name: name.lower() == "lock_configuration"):
        if not AT_START.match(name):
            connection.execute("SET GLOBAL %s = %s" % (quoted(name), literal(settings[name])))
    return connection


class Session:
    def __init__(self, link):
        self._link = link
        self._files = (os.path.join(link.request["folder"], "rows-%d.parquet" % at) for at in itertools.count())
        [[self._home, zone]] = link.query("SELECT current_database(), current_setting('TimeZone')")
        # The file gives the database its name, and lets large tables spill.
        self.connection = _connect(os.path.join(link.request["folder"], self._home + ".duckdb"), link.request, zone)
        self._run = functools.partial(type(self.connection).execute, self.connection.cursor())
        self._uncopied = {tuple(row[:3]): row[3] for row in link.query(RELATIONS)}
        # What each copy held at first: None for a view.
        self._copied = {}
        for schema, in link.query("SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database()"):
            self._run("CREATE SCHEMA IF NOT EXISTS %s" % quoted(self._home, schema))
        for method in TAKE_SQL:
            self._watch(method)

    def next_file(self):
        return next(self._files)

    def fetch(self, sql):
        """Runs a query on the target, and gives one that reads its rows here."""
        columns = [row[:2] for row in self._link.query("DESCRIBE %s" % sql)]
        path = self.next_file()
        self._link.save("SELECT %s FROM (%s\n)" % (packed(columns), sql), path)
        return unpacked(columns, path)

    def _watch(self, method):
        """The class is changed, and not wrapped, since libraries that take a connection want a real one."""
        original = getattr(type(self.connection), method)

        def watched(connection, *args, **keywords):
            text = args[0] if args else next(iter(keywords.values()), None)
            if isinstance(text, str):
                self._copy_named(text)
            # DuckDB finds the data frames that SQL names among the variables of its caller.
            caller = sys._getframe(1)
            call = functools.partial(original, connection, *args, **keywords)
            return eval(CALL, caller.f_globals, {**caller.f_locals, "_ingot_call": call})

        setattr(type(self.connection), method, watched)

    def _copy_named(self, sql):
        for key in [key for key in self._uncopied if _names(sql, key[2])]:
            database, schema, _ = key
            if (database == self._home and schema == "main") or _names(sql, schema) or _names(sql, database):
                self._copy(key, self._uncopied.pop(key))

    def _copy(self, key, definition):
        rows = self.fetch("FROM %s" % quoted(*key))
        if key[0] != self._home:
            self._run("ATTACH IF NOT EXISTS ':memory:' AS %s" % quoted(key[0]))
        self._run("CREATE SCHEMA IF NOT EXISTS %s" % quoted(*key[:2]))
        if definition and key[0] == self._home:
            try:
                self._run("BEGIN; %s; INSERT INTO %s %s; COMMIT" % (definition, quoted(*key), rows))
                self._copied[key] = self._state(key)
                return
            except duckdb.Error:
                # Its definition needs more of the target, such as a sequence. It can still be read.
                self._run("ROLLBACK")
        self._run("CREATE VIEW %s AS %s" % (quoted(*key), rows))
        self._copied[key] = None

    def _relations(self):
        return {tuple(row[:3]): row[3] for row in self._run(RELATIONS).fetchall()}

    def _reads_copy(self, key):
        sql = "SELECT sql FROM duckdb_views() WHERE database_name = ? AND schema_name = ? AND view_name = ?"
        return os.path.basename(self._link.request["folder"]) in self._run(sql, key).fetchall()[0][0]

    def _state(self, key):
        content = self._run("SELECT count(*), sum(hash(_row)) FROM %s AS _row" % quoted(*key)).fetchall()
        return self._relations()[key], content

    def write_back(self):
        """Makes in the target the changes that the model has made to tables here."""
        relations = self._relations()
        for key, before in self._copied.items():
            if key not in relations and before:
                self._link.query("DROP TABLE %s" % quoted(*key))
        for key, definition in relations.items():
            before, table = self._copied.get(key), quoted(*key)
            is_copy = key in self._copied and not before and not definition and self._reads_copy(key)
            # A database that the model has attached itself is written in place.
            if is_copy or key[0] not in [self._home] + [database for database, _, _ in self._copied]:
                continue
            if not definition or key[0] != self._home:
                self._link.tell(kind="unkept", what="%s.%s.%s" % key)
                continue
            if before == self._state(key):
                continue
            if before and before[0] == definition:
                self._link.query("DELETE FROM %s" % table)
            else:
                # A table that was never copied is not replaced: its definition fails instead.
                drop = "DROP TABLE %s;" % table if before else ""
                self._link.query("CREATE SCHEMA IF NOT EXISTS %s; %s %s" % (quoted(*key[:2]), drop, definition))
            rows = save_relation(self.connection.sql("FROM %s" % table), self.next_file())
            self._link.query("INSERT INTO %s %s" % (table, rows))
