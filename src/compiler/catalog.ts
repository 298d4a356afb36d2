/** Binds the table names in SQL to the project's nodes and the target's tables. */

import { refuseUnreachable } from "../backends/files/listing.js";
import { failure, hasCode, type IngotError } from "../core/diagnostic.js";
import { emptyQuery } from "../core/ir/build.js";
import { standIn } from "../core/ir/clock.js";
import type { Opaque } from "../core/ir/nodes.js";
import { mapScans, scansOf } from "../core/ir/walk.js";
import { abilitiesOf } from "../core/model/abilities.js";
import type { ProjectNode } from "../core/model/project.js";
import { quoteName } from "../core/quote.js";
import { type Relation, tableLabel } from "../core/relation.js";
import type { Catalog, TableBinding, TableReference } from "../core/resolve/catalog.js";
import { didYouMean } from "../core/suggest.js";
import { type Field, sameType } from "../core/types.js";
import { printQuery } from "../dialects/duckdb/print.js";
import { boundCollations, readsCollated } from "./collations.js";
import { NEEDS_INPUTS } from "./compiled.js";
import type { CompileContext } from "./context.js";
import { databaseOf } from "./database.js";
import { hasPrefix, type Names } from "./names.js";
import { columnsOfText } from "./verbatim.js";

export const needsInputs = (input: string): IngotError =>
  failure({
    code: NEEDS_INPUTS,
    message: `These columns are known only once ${input} is built.`,
    help: "Run the project first.",
  });

export async function targetTable(
  ws: CompileContext,
  names: Names,
  { path, span }: TableReference,
): Promise<TableBinding> {
  const { target, nodes } = ws.project;
  const table = names.table(path);
  const { isEmbedded, isDatabase } = abilitiesOf(target);
  const isAddress = hasPrefix(path) && (!isEmbedded || !table);
  const orAway = (error: unknown): undefined => {
    if (!ws.asWritten || !hasCode(error, "locked", "spark-unreachable")) throw error;
  };
  const backend = isAddress ? undefined : await ws.backend().catch(orAway);
  const stored = table && (await backend?.describe(table));
  if (table && stored) return { kind: "stored", relation: table, input: tableLabel(table), columns: stored.columns };

  // DuckDB has a search path of its own, and views such as information_schema.tables.
  const builtIn: Relation = { kind: "external", sql: path.map(quoteName).join(".") };
  const found = isDatabase ? await backend?.describe(builtIn).catch(() => undefined) : undefined;
  if (found) return { kind: "stored", relation: builtIn, input: path.join("."), columns: found.columns };

  const name = (hasPrefix(path) ? path.slice(1) : path).join(".");
  const guess = didYouMean(
    name,
    nodes.map((node) => node.name),
  );
  const ofTarget =
    backend || isAddress ? `no table of target ${target.name}` : `target ${target.name} cannot be asked now`;
  throw failure({
    code: "unknown-table",
    span,
    message: `${name} is no model, seed or source of this project, and ${ofTarget}.`,
    help: `${guess}\`ingot ls\` lists the names.`,
  });
}

/** SQL that only DuckDB can bind is bound on the target, or on this machine over empty tables if that is not DuckDB. */
async function boundColumns(ws: CompileContext, query: Opaque): Promise<readonly Field[]> {
  const { drafts } = ws.compiler;
  const onTarget = abilitiesOf(ws.project.target).isDatabase;
  const [draft] = onTarget ? scansOf(query).flatMap(({ input }) => drafts.get(input) ?? []) : [];
  const stored = (await draft?.over(query)) ?? query;
  const bindable = onTarget ? stored : mapScans(query, (scan) => standIn(scan, emptyQuery(scan.columns)));
  const [reader, sql] = [draft ?? (await (onTarget ? ws.backend() : ws.local())), printQuery(bindable)];
  // Reading a model's table compiles it too, and needs none of its files.
  if (ws.access === "write") refuseUnreachable(ws.project.root, sql);
  const columns = await columnsOfText(reader, sql, query.span);
  // Files have no collations, and binding would read them again.
  if (/^SELECT \* FROM ('|read_\w+\()/.test(sql) && !/collate/i.test(sql) && !readsCollated(query)) return columns;
  // DuckDB gives no plan for a PIVOT without a list, which passes on its inputs' columns as they are.
  const inputs = scansOf(query).flatMap((scan) => scan.columns);
  const guessed = columns.map(
    (column) => inputs.find(({ name, type }) => name === column.name && sameType(type, column.type)) ?? column,
  );
  return boundCollations(reader, sql, guessed);
}

async function probe(ws: CompileContext, query: Opaque): Promise<readonly Field[]> {
  const { unbuilt, drafts } = ws.compiler;
  const awaited = scansOf(query).find(({ input }) => unbuilt.has(input) && !drafts.has(input));
  if (awaited) throw needsInputs(awaited.input);
  const ask = (): Promise<readonly Field[]> => boundColumns(ws, query);
  return ws.probe ? ws.probe(query, ask) : ask();
}

export type BindNode = (node: ProjectNode, reference: TableReference) => Promise<TableBinding>;

export function projectCatalog(ws: CompileContext, names: Names, bindNode: BindNode): Catalog {
  return {
    functions: ws.project.functions,
    vars: ws.project.vars,
    probe: (query) => probe(ws, query),
    hasFunction: (name) => databaseOf(ws).hasFunction(name),
    async table(reference) {
      const named = names.node(reference.path);
      if (!named) return targetTable(ws, names, reference);
      const binding = await bindNode(named.node, reference);
      return binding.kind === "stored" && !named.byAddress ? { ...binding, clock: undefined } : binding;
    },
  };
}
