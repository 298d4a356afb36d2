/**
 * Makes one target's tables equal another's. Row hashes cannot be compared between backends, so a copy records both
 * sides' fingerprints, and the next one rewrites the partitions in which either has changed since.
 */

import type { Backend } from "../../backends/backend.js";
import { refuseLostCollation } from "../../compiler/collations.js";
import { isEphemeral } from "../../compiler/compiler.js";
import { missingSource } from "../../compiler/sources.js";
import { type Diagnostic, failure, IngotError, present } from "../../core/diagnostic.js";
import { digest, type Fingerprints, noRows, sumOfFingerprints, totalOf } from "../../core/fingerprint.js";
import { conform, derived, outputsOf, scan, selectAll } from "../../core/ir/build.js";
import { rowInWindows } from "../../core/ir/clock.js";
import type { Query } from "../../core/ir/nodes.js";
import { mapScans } from "../../core/ir/walk.js";
import type { ProjectNode } from "../../core/model/project.js";
import { isRemote, type TableName } from "../../core/relation.js";
import { buildKeys, copiedSourceKey, copyKey } from "../../core/state/keys.js";
import { type Clock, codingKey, codingOf, type Instant, type Window, windowsOf } from "../../core/time.js";
import { findNamed } from "../../core/types.js";
import { columnDifferences, diffRows, sameRows } from "../rows/row-diff.js";
import { admit } from "../safety/admit.js";
import type { Consent } from "../state/consent.js";
import { HeldFiles } from "../state/held-files.js";
import { openSession, type Session } from "../state/session.js";
import type { Sensed, SignalJson } from "../state/signals.js";
import { senseSource } from "../state/source.js";
import type { Workspace } from "../workspace.js";
import { eachNode, type Failed } from "./each-node.js";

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
  /** Of a remote source, what each of its pieces holds. */
  readonly signal?: Sensed["signal"];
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
      ...codingKey(clock),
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
  const rows = await from.read(node.name);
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
  return selectAll(rows, rowInWindows(rows, clock, windows));
}

/** How a table on the receiving target stands to its origin. */
interface Comparison {
  readonly origin: Survey;
  /** Absent where there is no table with the origin's columns. */
  readonly copy: Survey | undefined;
  readonly changed: readonly Instant[] | "all";
}

async function surveyCopy(
  { backend }: Session,
  { table, clock }: ProjectNode,
  origin: Survey,
): Promise<Survey | undefined> {
  const found = await backend.describe(table);
  const usable = found?.kind === "table" && columnDifferences(outputsOf(origin.query), found.columns).length === 0;
  return usable ? survey(backend, selectAll(scan(table, found.columns)), clock) : undefined;
}

/** The receiving target remembers the pieces of a remote source, so that only those which changed are fetched. */
async function surveyOrigin(from: Workspace, to: Session, { name, clock }: ProjectNode): Promise<Survey> {
  const [files, node] = [new HeldFiles(from, await from.backend()), from.compiler.node(name)];
  const read = node.kind === "source" ? await from.compiler.scanOf(name) : undefined;
  if (node.kind !== "source" || !read || !isRemote(read.relation))
    return survey(files.backend, await rowsToCopy(from, node), clock);
  const previous = await to.store.open<SignalJson>(copiedSourceKey(name), true);
  const { content, signal } = await senseSource(from, node, read, previous, files);
  return { backend: files.backend, query: selectAll(read), fingerprints: sumOfFingerprints([content]), signal };
}

/** `node` is the receiving target's. */
async function compared(from: Workspace, to: Session, node: ProjectNode): Promise<Comparison> {
  const { clock } = node;
  const origin = await surveyOrigin(from, to, node);
  refuseLostCollation(to.ws.project.target, node.name, outputsOf(origin.query), node.span);
  const [copy, stored] = [await surveyCopy(to, node, origin), await to.store.record(copyKey(node.table))];
  const earlier: Receipt | undefined = stored && JSON.parse(stored.document);
  return { origin, copy, changed: copy ? await differences(from, [origin, copy], { clock, earlier }) : "all" };
}

async function send(
  { backend, store }: Session,
  { table, clock }: ProjectNode,
  { origin, copy, changed }: Comparison,
): Promise<Copied> {
  if (changed !== "all" && changed.length === 0) return { status: "fresh", table, rows: 0, written: [] };
  const { query, fingerprints } = origin;
  const windows = changed !== "all" && clock ? windowsOf(changed, clock.grain) : undefined;
  await backend.transaction(async (transaction) => {
    const narrowed = origin.signal ? mapScans(query, (each) => ({ ...each, within: windows })) : query;
    const sent = clock && windows ? within(narrowed, clock, windows) : query;
    const rows = await transaction.stageBatches(outputsOf(query), origin.backend.batches(sent));
    if (clock && windows && copy) {
      const held = outputsOf(copy.query);
      const column = { ...present(findNamed(held, clock.column), "clock column"), ...codingOf(clock) };
      await transaction.write({ kind: "replace-windows", table, query: conform(rows, held), clock: column, windows });
    } else await transaction.write({ kind: "replace-table", table, query: rows, layout: clock && { clock } });
    // The receipt follows. Until then this marks the table as a copy's, and one that was cut short is merely made again.
    await transaction.putState(copyKey(table), { document: "{}", table });
    for (const keyOf of buildKeys) await store.put(transaction, keyOf(table), undefined);
  });
  if (changed === "all") return { status: "ran", table, rows: totalOf(fingerprints).rows };
  const rows = changed.reduce((sum, start) => sum + (fingerprints.partitions.get(start)?.rows ?? 0), 0);
  return { status: "ran", table, rows, written: windows };
}

async function copyNode(from: Workspace, to: Session, node: ProjectNode): Promise<Copied> {
  const [{ table, clock }, comparison] = [node, await compared(from, to, node)];
  const result = await send(to, node, comparison);
  const after = result.status === "ran" ? await surveyCopy(to, node, comparison.origin) : comparison.copy;
  const document = after && JSON.stringify(receiptOf([comparison.origin, after], clock));
  const stored = await to.store.record(copyKey(table));
  if (document && (result.status === "ran" || document !== stored?.document || !stored.table))
    await to.backend.transaction((transaction) => transaction.putState(copyKey(table), { document, table }));
  const [key, { signal }] = [copiedSourceKey(node.name), comparison.origin];
  if (signal && (await to.store.differs(key, signal)))
    await to.backend.transaction((transaction) => to.store.put(transaction, key, signal));
  return result;
}

export interface CopyOptions extends Consent {
  readonly nodes: readonly ProjectNode[];
  readonly jobs?: number | undefined;
}

/** A table that the gate refuses is no fault if it needs no write, as when both targets read one source. */
async function equalAmong(from: Workspace, to: Session, refusals: readonly Diagnostic[]): Promise<ReadonlySet<string>> {
  const equal = new Set<string>();
  for (const node of refusals.map(({ model }) => to.ws.compiler.node(present(model, "node")))) {
    const { changed } = await compared(from, to, node);
    if (changed !== "all" && changed.length === 0) equal.add(node.name);
  }
  const standing = refusals.filter(({ model = "" }) => !equal.has(model));
  if (standing.length > 0) throw new IngotError(standing);
  return equal;
}

export async function copyTables(from: Workspace, to: Workspace, options: CopyOptions): Promise<CopyResult[]> {
  const { jobs, adopt, discardHistory } = options;
  // The writer first: when both targets are in one file, the reader can share it but not the other way round.
  const session = await openSession(to, { adopt, discardHistory });
  await from.backend();
  const nodes = options.nodes.filter((node) => !isEphemeral(node)).map(({ name }) => to.compiler.node(name));
  const { refusals, claim } = await admit(session, nodes, {
    endangers: async () => ({ because: "A copy would replace it", otherwise: "Leave it out with --exclude" }),
  });
  const equal = await equalAmong(from, session, refusals);
  await claim();
  return eachNode(from, nodes, {
    jobs,
    work: async (node): Promise<Copied> =>
      equal.has(node.name)
        ? { status: "fresh", table: node.table, rows: 0, written: [] }
        : copyNode(from, session, node),
  });
}
