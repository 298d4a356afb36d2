/** A backend that answers from a description, so that a dry run plans as it would on the target. It cannot be written. */

import { type Backend, NO_ROWS, type Occupant, type StoredRecord } from "../../../backends/backend.js";
import { statementsFor } from "../../../backends/embedded/localize.js";
import { Names } from "../../../backends/embedded/names.js";
import { failure, type IngotError } from "../../../core/diagnostic.js";
import { emptyQuery } from "../../../core/ir/build.js";
import { standIn } from "../../../core/ir/clock.js";
import { scanBehind } from "../../../core/ir/compose.js";
import { isOpaque, mapScans, scansOf } from "../../../core/ir/walk.js";
import { memoized } from "../../../core/memo.js";
import { abilitiesOf } from "../../../core/model/abilities.js";
import { ownCatalog } from "../../../core/model/catalog.js";
import type { Project } from "../../../core/model/project.js";
import type { Write } from "../../../core/plan/write.js";
import { companionTable, type TableName, tableKey, tableLabel } from "../../../core/relation.js";
import type { TableInfo } from "../../../core/result.js";
import { keysOfTable, rosterKey } from "../../../core/state/keys.js";
import { sameName } from "../../../core/types.js";
import { drop } from "../../../dialects/spark/statements.js";
import { censusKey } from "../../state/census.js";
import { type DescribedTable, type Description, fieldsOf } from "./description.js";
import { censusOf, HASH_NAME, nameOf, recordsOf, rosterRecord, scanned } from "./records.js";
import { describedHelpers } from "./tables.js";

export interface Replicated {
  readonly description: Description;
  readonly project: Project;
  /** By `tableKey`: what stands for each source, or why its columns are not known. */
  readonly sources: ReadonlyMap<string, DescribedTable | IngotError>;
  /** See `Surroundings.codes`. It is filled before any record is read. */
  readonly codes: ReadonlyMap<DescribedTable, readonly string[] | undefined>;
}

const noRowsHere = (): never => {
  throw failure({ code: NO_ROWS, message: "A description has no rows.", help: "Run this against the target." });
};

/** How a table on Spark is partitioned and what properties it has decide its statements, and are not described. */
function spelled({ target }: Project, write: Write, existing: DescribedTable | undefined): readonly string[] {
  const { dialect, isDatabase } = abilitiesOf(target);
  if (dialect === "duckdb")
    return statementsFor(
      write,
      new Names(isDatabase ? (ownCatalog(target) ?? "") : "memory"),
      isDatabase ? existing?.kind : undefined,
    );
  return write.kind === "drop" && existing ? [drop(existing.kind ?? "table", write.table)] : [];
}

/** `local` is an empty DuckDB that can reach no file. It binds the SQL that needs no table. */
export function replicaOf({ description, project, sources, codes }: Replicated, local: Backend): Backend {
  const { dialect, transactional } = abilitiesOf(project.target);
  const tables = new Map(description.tables.map((table) => [tableKey(nameOf(table)), table]));
  const ownSchemas = [
    ...description.schemas,
    ...project.nodes.flatMap(({ kind, table }) => (kind === "source" ? [] : table.schema)),
  ];
  const listed = new Set(
    ownSchemas
      .flatMap((schema) => [schema, companionTable(nameOf({ schema, name: "" }), "").schema])
      .map((schema) => schema.toLowerCase()),
  );

  function find(table: TableName): DescribedTable | undefined {
    const [own, source] = [tables.get(tableKey(table)), sources.get(tableKey(table))];
    if (own?.record) return own;
    if (source instanceof Error) throw source;
    return source ?? own;
  }

  function describeTable(table: TableName): TableInfo | undefined {
    const found = find(table);
    if (found?.columns) return { kind: found.kind ?? "table", columns: fieldsOf(found.columns) };
    if (!found && !table.catalog && listed.has(table.schema.toLowerCase())) return undefined;
    // A model that takes a stranger's name asks what is there, and no query does.
    if (found && project.nodes.some((node) => tableKey(node.table) === tableKey(table)))
      return { kind: "table", columns: [] };
    throw failure({
      code: "not-described",
      message: `The description does not have the columns of ${tableLabel(table)}, which no model read when it was written.`,
      help: "Declare the table as a source, with its columns and their types.",
    });
  }

  const owners = new Map(
    description.tables.flatMap((table) =>
      describedHelpers(nameOf(table)).map((helper) => [tableKey(helper), table] as const),
    ),
  );
  const recordsAbout = memoized((table: DescribedTable): ReadonlyMap<string, StoredRecord> => {
    const owner = owners.get(tableKey(nameOf(table))) ?? table;
    const [partials] = describedHelpers(nameOf(owner)).map((helper) => tables.get(tableKey(helper)));
    return recordsOf(table, { project, codes: codes.get(owner), partials });
  });
  const byKey = new Map(
    description.tables.flatMap((table) => keysOfTable(nameOf(table)).map((key) => [key, table] as const)),
  );

  const others = new Map(
    project.nodes.flatMap((node) => {
      const source = sources.get(tableKey(node.table));
      if (node.kind !== "source" || !node.clock || source instanceof Error || !source?.held?.expired) return [];
      return [[censusKey({ project }, node), censusOf(source, node.clock)] as const];
    }),
  );

  others.set(rosterKey(project.target.schema), rosterRecord(description, project));

  return {
    traits: {
      ...{ dialect, transactional, readsFiles: false, hashName: HASH_NAME },
      ...(description.target.version !== undefined && { version: description.target.version }),
    },
    describe: async (relation) => (relation.kind === "table" ? describeTable(relation) : local.describe(relation)),
    tables: async (schema) =>
      description.tables.filter((table) => !table.catalog && sameName(table.schema, schema)).map(nameOf),
    schemas: async () => description.schemas,
    async occupants(asked) {
      const found = asked.flatMap((table): [string, Occupant][] => {
        const { kind = "table", record } = tables.get(tableKey(table)) ?? {};
        return tables.has(tableKey(table))
          ? [[tableKey(table), { kind, mark: record && { project: project.declaredName } }]]
          : [];
      });
      return new Map(found);
    },
    async readState(keys) {
      const found = keys.flatMap((key) => {
        const table = byKey.get(key);
        const record = table ? recordsAbout(table).get(key) : others.get(key);
        return record ? [[key, record] as const] : [];
      });
      return new Map(found);
    },
    async fingerprint(query, { clock, countOnly } = {}) {
      const relation = scanBehind(query)?.relation;
      if (relation) return scanned(relation.kind === "table" ? find(relation) : undefined, clock);
      // A count is asked for the partitions that a query fills with no input, as a calendar does.
      if (!countOnly || isOpaque(query)) return noRowsHere();
      return local.fingerprint(
        mapScans(query, (scan) => standIn(scan, emptyQuery(scan.columns))),
        { clock, countOnly },
      );
    },
    // The compiler asks DuckDB about its catalog and its collations in this way.
    rows: async (query) =>
      scansOf(query).every(({ relation }) => relation.kind === "external") ? local.rows(query) : noRowsHere(),
    statements: (write) => spelled(project, write, tables.get(tableKey(write.table))),
    withPinnedInputs: (work) => work(),
    pieces: async () => undefined,
    fingerprintPieces: noRowsHere,
    batches: noRowsHere,
    transaction: noRowsHere,
    dropSchema: noRowsHere,
    close: async () => {},
  };
}
