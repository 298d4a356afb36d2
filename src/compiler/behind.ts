/** Follows SQL through the views and macros of the target, to the tables that it reads in the end. */
import { abilitiesOf } from "../core/model/abilities.js";
import { type TableName, tableName } from "../core/relation.js";
import { noReads, type Reads } from "../core/resolve/reads.js";
import type { CompileContext } from "./context.js";
import { databaseOf } from "./database.js";
import { namesOf } from "./names.js";

export interface Behind {
  /** Tables and views, without the name of the target's own catalog. */
  readonly tables: readonly TableName[];
  /** Some table's name is computed, so there may be more. */
  readonly isComputed: boolean;
}

/** What a name may stand for in SQL that belongs to `home`, likeliest first. */
function candidates(path: readonly string[], home: TableName, onSpark: boolean): TableName[] {
  const [name = "", schema, catalog] = path.toReversed();
  if (schema === undefined) return [{ ...home, name }, tableName(onSpark ? "default" : "main", name)];
  if (catalog !== undefined) return [{ ...tableName(schema, name), catalog }];
  // In DuckDB, `a.t` may also be a table of the database `a`.
  const inDatabase = [home.schema, "main"].map((each) => ({ ...tableName(each, name), catalog: schema }));
  return [{ ...home, schema, name }, ...(onSpark ? [] : [tableName(schema, name), ...inDatabase])];
}

/** What `stopsAt` accepts counts as a table even before it is built, and is not looked into. */
export function follower(
  ws: CompileContext,
  stopsAt: (table: TableName) => boolean = () => false,
): (reads: Reads) => Promise<Behind> {
  const [database, names, { target }] = [databaseOf(ws), namesOf(ws.project), ws.project];

  async function tableAt(path: readonly string[], home: TableName): Promise<TableName | undefined> {
    for (const each of candidates(path, home, abilitiesOf(target).dialect === "spark"))
      if (stopsAt(each) || (await database.has(each))) return names.local(each);
    return undefined;
  }

  return async (first) => {
    const [tables, macros] = [new Map<string, TableName>(), new Set<string>()];
    const targetHome = tableName(target.schema, "");
    const queue = [{ reads: first, home: targetHome }];
    const passed: string[] = [];
    let isComputed = false;
    for (const { reads, home } of queue) {
      isComputed ||= reads.isComputed;
      passed.push(...reads.macros.flatMap(({ texts }) => texts));
      // A macro that computes a table's name most likely takes it from an argument.
      const guessed = isComputed ? passed.splice(0).map((text) => text.split(".")) : [];
      for (const path of [...reads.tables.map((table) => table.path), ...reads.quoted, ...guessed]) {
        const table = await tableAt(path, home);
        if (!table || tables.has(names.keyOf(table))) continue;
        tables.set(names.keyOf(table), table);
        if (!stopsAt(table)) queue.push({ reads: await database.view(table), home: table });
      }
      for (const { name } of reads.macros) {
        if (!macros.has(name)) queue.push({ reads: await database.macro(name), home });
        macros.add(name);
      }
    }
    return { tables: [...tables.values()], isComputed };
  };
}

export const readsOfTable = ({ catalog, schema, name }: TableName): Reads => ({
  ...noReads,
  quoted: [catalog === undefined ? [schema, name] : [catalog, schema, name]],
});

/** The tables and views that a view of the target reads, at any depth. None for a plain table. */
export async function tablesBehind(ws: CompileContext, table: TableName): Promise<readonly TableName[]> {
  // The first is the table itself.
  return (await follower(ws)(readsOfTable(table))).tables.slice(1);
}

/** The SQL of a view of the target, and of the views that it reads. None for a plain table. */
export async function definitionsBehind(ws: CompileContext, table: TableName): Promise<string[]> {
  const { tables } = await follower(ws)(readsOfTable(table));
  return (await Promise.all(tables.map(databaseOf(ws).definition))).flatMap((sql) => sql ?? []);
}
