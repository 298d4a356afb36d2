/**
 * Makes one target's tables equal another's. Row hashes cannot be compared between backends, so a copy records both
 * sides' fingerprints, and the next one rewrites the partitions in which either has changed since.
 */
import type { Backend } from "../backends/backend.js";
import { failure, present } from "../core/diagnostic.js";
import { digest, type Fingerprints, noRows, totalOf } from "../core/fingerprint.js";
import { columnNamed, conform, derived, inWindows, outputsOf, scan, selectAll } from "../core/ir/build.js";
import type { Query } from "../core/ir/nodes.js";
import type { ProjectNode } from "../core/model/project.js";
import { type TableName, tableKey } from "../core/relation.js";
import { type Clock, type Instant, type Window, windowsOf } from "../core/time.js";
import { findNamed } from "../core/types.js";
import { isEphemeral } from "./compile/compiler.js";
import { missingSource } from "./compile/sources.js";
import type { Workspace } from "./contracts.js";
import { eachNode, type Failed } from "./each-node.js";
import { columnDifferences, diffRows, sameRows } from "./row-diff.js";

interface Copied {
  readonly status: "ran" | "fresh";
  readonly table: TableName;
  /** How many were sent. */
  readonly rows: number;
  /** Absent when the table was written whole. */
  readonly written?: readonly Window[] | undefined;
}

export type CopyResult = { readonly name: string } & (Copied | Failed);

interface Survey {
  readonly backend: Backend;
  readonly query: Query;
  readonly fingerprints: Fingerprints;
}

/** Digests of both sides at a time when they were equal. */
interface Receipt {
  /** Of what must be the same for the others to mean anything. */
  readonly basis: string;
  readonly unplaced: string;
  readonly partitions: Readonly<Record<Instant, string>>;
}

const survey = async (backend: Backend, query: Query, clock: Clock | undefined): Promise<Survey> => ({
  backend,
  query,
  fingerprints: await backend.fingerprint(query, { clock }),
});

function receiptOf(sides: readonly Survey[], clock: Clock | undefined): Receipt {
  const starts = new Set(sides.flatMap(({ fingerprints }) => [...fingerprints.partitions.keys()]));
  const both = (start: Instant): string =>
    digest(sides.map(({ fingerprints }) => fingerprints.partitions.get(start) ?? noRows));
  return {
    basis: digest([
      clock?.column,
      clock?.grain,
      sides.map(({ backend, query }) => [backend.traits.hashName, outputsOf(query)]),
    ]),
    unplaced: digest(sides.map(({ fingerprints }) => fingerprints.unplaced)),
    partitions: Object.fromEntries([...starts].sort((a, b) => a - b).map((start) => [start, both(start)])),
  };
}

/** The partitions that differ, or "all" when no set of windows can mend the table. */
async function differences(
  ws: Workspace,
  [origin, copy]: readonly [Survey, Survey],
  { clock, earlier }: { readonly clock: Clock | undefined; readonly earlier: Receipt | undefined },
): Promise<readonly Instant[] | "all"> {
  const now = receiptOf([origin, copy], clock);
  let partitions: Instant[];
  if (earlier?.basis === now.basis) {
    if (earlier.unplaced !== now.unplaced) return "all";
    partitions = Object.keys(now.partitions)
      .map(Number)
      .filter((start) => now.partitions[start] !== earlier.partitions[start]);
  } else {
    const diff = await diffRows(ws, origin, copy, { clock, samples: 0, tolerance: { relative: 0, absolute: 0 } });
    if (sameRows(diff)) return [];
    partitions = diff.partitions.map(({ start }) => start);
    if (partitions.length === 0) return "all";
  }
  // A window cannot be tested against a clock that is not a time.
  const hasUnplaced = [origin, copy].some(({ fingerprints }) => fingerprints.unplaced.rows > 0);
  return partitions.length > 0 && hasUnplaced ? "all" : partitions;
}

async function rowsToCopy(from: Workspace, node: ProjectNode): Promise<Query> {
  const backend = await from.backend();
  // A path that matches nothing reads as no rows, which must not empty the copy.
  const noFiles =
    node.kind === "source" && node.files && backend.traits.readsFiles && !(await backend.describe(node.files));
  const rows = noFiles ? undefined : await from.read(node.name);
  if (rows) return rows;
  if (node.kind === "source") throw missingSource(from, node);
  const { name } = from.project.target;
  throw failure({
    code: "not-built",
    message: `${node.name} is not built on target ${name}.`,
    help: `Run \`ingot build --target ${name}\` first.`,
  });
}

function within(query: Query, clock: Clock, windows: readonly Window[]): Query {
  const rows = derived(query, "rows");
  return selectAll(rows, inWindows(columnNamed(rows, clock.column), windows));
}

async function copyNode(from: Workspace, to: Workspace, node: ProjectNode): Promise<Copied> {
  const { table } = present(to.compiler.find(node.name), `node ${node.name}`);
  const [backend, key] = [await to.backend(), `copy:${tableKey(table)}`];
  const query = await rowsToCopy(from, node);
  const [columns, { clock }] = [outputsOf(query), node];
  const origin = await survey(await from.backend(), query, clock);
  const surveyCopy = async (): Promise<Survey | undefined> => {
    const found = await backend.describe(table);
    const usable = found?.kind === "table" && columnDifferences(columns, found.columns).length === 0;
    return usable ? survey(backend, selectAll(scan(table, found.columns)), clock) : undefined;
  };

  const [before, stored] = [await surveyCopy(), (await backend.readState([key])).get(key)?.document];
  const earlier: Receipt | undefined = stored === undefined ? undefined : JSON.parse(stored);
  const changed = before ? await differences(from, [origin, before], { clock, earlier }) : "all";
  let result: Copied = { status: "fresh", table, rows: 0, written: [] };
  if (changed === "all" || !before) {
    await backend.transaction(async (transaction) => {
      const rows = await transaction.stageBatches(columns, origin.backend.batches(query));
      await transaction.write({ kind: "replace-table", table, query: rows, layout: clock && { clock } });
    });
    result = { status: "ran", table, rows: totalOf(origin.fingerprints).rows };
  } else if (clock && changed.length > 0) {
    const [windows, held] = [windowsOf(changed, clock.grain), outputsOf(before.query)];
    await backend.transaction(async (transaction) => {
      const rows = await transaction.stageBatches(columns, origin.backend.batches(within(query, clock, windows)));
      const column = present(findNamed(held, clock.column), "clock column");
      await transaction.write({ kind: "replace-windows", table, query: conform(rows, held), clock: column, windows });
    });
    const rows = changed.reduce((sum, start) => sum + (origin.fingerprints.partitions.get(start)?.rows ?? 0), 0);
    result = { status: "ran", table, rows, written: windows };
  }

  // Without its receipt, a copy that was cut short is merely made again.
  const after = result.status === "ran" ? await surveyCopy() : before;
  const document = after && JSON.stringify(receiptOf([origin, after], clock));
  if (document && document !== stored)
    await backend.transaction((transaction) => transaction.putState(key, { document }));
  return result;
}

export async function copyTables(
  from: Workspace,
  to: Workspace,
  { nodes, jobs }: { readonly nodes: readonly ProjectNode[]; readonly jobs?: number | undefined },
): Promise<CopyResult[]> {
  // The writer first: when both targets are in one file, the reader can share it but not the other way round.
  await to.backend();
  await from.backend();
  return eachNode(
    from,
    nodes.filter((node) => !isEphemeral(node)),
    { jobs, work: (node) => copyNode(from, to, node) },
  );
}
