/** Tells a maintainer what the SQL that a template gave reads, at this point of a run. */

import { type Database, duckDb } from "../../compiler/database.js";
import { plainOf } from "../../compiler/plain.js";
import { type Look, lookAt, type Surroundings, Unseen } from "../../compiler/sight.js";
import type { Span } from "../../core/diagnostic.js";
import { digest } from "../../core/fingerprint.js";
import { ancestors } from "../../core/graph.js";
import { scan, selectAll } from "../../core/ir/build.js";
import type { Sight } from "../../core/maintain/situation.js";
import { renderingOf } from "../../core/maintain/templates/record.js";
import { abilitiesOf } from "../../core/model/abilities.js";
import type { Model } from "../../core/model/project.js";
import { settingsOf } from "../../core/plan/basis.js";
import { type TableName, tableKey } from "../../core/relation.js";
import type { TableInfo } from "../../core/result.js";
import { sameName, types } from "../../core/types.js";
import type { Session } from "../state/session.js";
import type { Connection } from "./connection.js";

/** The IR means the same under these, and under no others that change results. */
const understood = /^(timezone|default_collation)=/;

/** What a run has seen of its target. It holds until a script changes something. */
interface Memory {
  readonly version: number;
  readonly database: Database;
  /** Of the tables that the run will not write any more. */
  readonly shapes: Map<string, Promise<TableInfo | undefined>>;
}

const memories = new WeakMap<Session, Memory>();

function memoryOf(session: Session): Memory {
  const [known, { version }] = [memories.get(session), session.scripts];
  const memory = known?.version === version ? known : { version, database: duckDb(session.ws), shapes: new Map() };
  memories.set(session, memory);
  return memory;
}

function surroundings(session: Session, connection: Connection, reader: Model): Surroundings {
  const { ws, store, scripts } = session;
  const { unbuilt } = ws.compiler;
  return {
    rows: connection.rows,
    describe: connection.describe,
    database: () => memoryOf(session).database,
    shapeOf(table, node) {
      if (node && unbuilt.has(node.name)) return connection.describe(table);
      const { shapes } = memoryOf(session);
      const shape = shapes.get(tableKey(table)) ?? connection.describe(table);
      shapes.set(tableKey(table), shape);
      return shape;
    },
    viewSql: async ({ table }) => (scripts.hasNamed(table) ? undefined : (await renderingOf(store, table))?.view?.sql),
    doubtAbout({ name }) {
      if (name === reader.name) return "it reads its own table";
      const isRacing = unbuilt.has(name) && !ancestors(ws.graph, [reader.name]).has(name);
      return isRacing ? `it reads ${name} without depending on it, and this run builds that too` : undefined;
    },
  };
}

const tablesOf = ({ bindings }: Look): TableName[] =>
  bindings.flatMap(({ table, view }) => [table, ...(view ? tablesOf(view) : [])]);

/** A server or a SQLite file may change while it is read, and an increment must see one version of it throughout. */
async function readsLiveData({ ws, scripts }: Session, connection: Connection, { scans }: Look): Promise<boolean> {
  const { target } = ws.project;
  if (!("database" in target) || (!target.attach?.length && scripts.version === 0)) return false;
  const sql = "(SELECT database_name FROM duckdb_databases() WHERE type <> 'duckdb')";
  const listed = scan({ kind: "external", sql }, [{ name: "database_name", type: types.VARCHAR }]);
  const others = (await connection.rows(selectAll(listed))).rows.map(([name]) => name ?? "");
  return scans.some(
    ({ relation }) =>
      relation.kind === "table" && others.some((name) => sameName(name, relation.catalog ?? relation.schema)),
  );
}

export async function sightOf(session: Session, connection: Connection, model: Model, sql: Span): Promise<Sight> {
  const { ws, scripts } = session;
  if (scripts.hasNamed(model.table)) return { unseen: "a hook or a script touches its table" };
  if (connection.transcript?.isPartial) return { unseen: "its template asks about rows that have yet to be written" };
  const hasTouched = scripts.watch();
  const around = surroundings(session, connection, model);
  const look = await lookAt(ws, around, model.name, sql).catch((error: unknown) =>
    error instanceof Unseen ? error : Promise.reject(error),
  );
  if (look instanceof Unseen) return { unseen: look.message };
  if (await readsLiveData(session, connection, look)) return { unseen: "it reads another kind of database" };
  const replaced = look.functions.find((name) => scripts.hasMade(name));
  if (replaced) return { unseen: `a hook or a script defines ${replaced}()` };
  const { isDatabase } = abilitiesOf(ws.project.target);
  const [settings, byScripts] = [settingsOf(ws.project.target), scripts.settings];
  const isUnderstood = byScripts.length === 0 && settings.every((setting) => understood.test(setting));
  const obstacle = look.obstacle ?? (isUnderstood ? undefined : "a setting changes what SQL means");
  return {
    code: digest([look.code, settings, byScripts, isDatabase ? await memoryOf(session).database.types() : []]),
    scans: look.scans,
    isDisturbed: () => hasTouched([model.table, ...tablesOf(look)]),
    plain: async (declared) => obstacle ?? plainOf(ws, around, model, look, declared),
  };
}
