/**
 * DuckDB names a database after its file, and drops that name from the tables in a view, so most views work in a file of
 * any name. Those do not that have the name in a string or a macro, or that read a schema which is named like the file.
 */
import { basename } from "node:path";
import { quoteName, quoteText } from "../../core/quote.js";
import { connect, openInstance } from "../../dialects/duckdb/connect.js";
import type { Session } from "../embedded/session.js";

interface Renaming {
  /** On the database, whose name is `from`. */
  readonly session: Session;
  readonly from: string;
  /** The path that its copy is to have. */
  readonly to: string;
}

/** A view that would fail for no other reason than the name of the file, if `draft`, a copy of the database, has one. */
export async function viewLostIn(draft: string, { session, from, to }: Renaming): Promise<string | undefined> {
  const name = basename(to).split(".").find(Boolean) ?? "";
  if (name === from) return undefined;
  const mentions = (sql: string): string =>
    `(${[from, name].map((each) => `contains(lower(replace(${sql}, '"', '')), lower(${quoteText(`${each}.`)}))`).join(" OR ")})`;
  const suspects = await session.texts(
    `SELECT schema_name, view_name FROM duckdb_views() WHERE database_name = current_database() AND NOT internal
     AND (${mentions("sql")} OR EXISTS (
       FROM duckdb_functions() WHERE database_name = current_database() AND ${mentions("macro_definition")}))`,
  );
  if (suspects.length === 0) return undefined;
  const instance = await openInstance(":memory:");
  const connection = await connect(instance);
  const binds = (question: Promise<unknown>): Promise<boolean> => question.then(Boolean, () => false);
  /** Of the suspects, under one name of the draft. */
  async function binding(alias: string): Promise<boolean[]> {
    await connection.run(`ATTACH ${quoteText(draft)} AS ${quoteName(alias)} (READ_ONLY); USE ${quoteName(alias)}.main`);
    const found: boolean[] = [];
    for (const view of suspects) {
      const path = [alias, ...view].map((part) => quoteName(part ?? "")).join(".");
      found.push(await binds(connection.run(`DESCRIBE SELECT * FROM ${path}`)));
    }
    await connection.run(`USE _ingot_idle; DETACH ${quoteName(alias)}`);
    return found;
  }
  try {
    await connection.run("ATTACH ':memory:' AS _ingot_idle; USE _ingot_idle; DETACH memory");
    const after = await binding(name);
    const before = after.every(Boolean) ? after : await binding(from);
    return suspects.find((_, at) => before[at] && !after[at])?.join(".");
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}
