/** What a target's records say of one table. */

import { IngotError } from "../../../core/diagnostic.js";
import { scan, selectAll } from "../../../core/ir/build.js";
import { helpersOf } from "../../../core/maintain/helpers.js";
import { holdsLoad } from "../../../core/maintain/history.js";
import { findWhole } from "../../../core/maintain/situation.js";
import { checkedClock } from "../../../core/model/clock.js";
import type { ProjectNode } from "../../../core/model/project.js";
import { type TableName, tableKey } from "../../../core/relation.js";
import type { TableInfo } from "../../../core/result.js";
import { isHistory, mayExpire } from "../../../core/state/expiry.js";
import { loadKey, seedKey } from "../../../core/state/keys.js";
import { foreign, type Provenance } from "../../../core/state/provenance.js";
import { keptPartitions, type TableState } from "../../../core/state/table.js";
import { type Clock, type Instant, partitionAt, windowsOf } from "../../../core/time.js";
import { builtCodes, hasOutline, presentOutline, type StoredOutline, storedOutline } from "../../execute/outlines.js";
import { type Roster, readRoster } from "../../safety/roster.js";
import type { Session } from "../../state/session.js";
import { type Build, type Code, columnsJson, type DescribedTable, type Held, windowsJson } from "./description.js";

const rosters = new WeakMap<Session, Promise<Roster>>();

/** Read once, since it has an entry for each table. */
export function rosterOf(session: Session): Promise<Roster> {
  const roster = rosters.get(session) ?? readRoster(session);
  rosters.set(session, roster);
  return roster;
}

/** The helper tables whose records say whether a table is fresh, or holds history. */
export const describedHelpers = (table: TableName): TableName[] => helpersOf(table, ["partials", "totals"]);

export const heldIn = (starts: Iterable<Instant>, clock: Clock): Held => ({
  clock: { ...clock },
  windows: windowsJson(windowsOf(starts, clock.grain)),
});

/** The checkout may have moved on, or be broken. What only it could tell is then left out. */
export const unlessBroken = <T>({ ws }: Pick<Session, "ws">, work: Promise<T>): Promise<T | undefined> =>
  work.catch((error: unknown) =>
    error instanceof IngotError && !ws.signal?.aborted ? undefined : Promise.reject(error),
  );

/** A table that an earlier version built has no outline, and then the checkout gives it, if the codes show that to be its SQL. */
async function outlineFor(
  session: Session,
  table: TableName,
  node: ProjectNode | undefined,
): Promise<StoredOutline | undefined> {
  const built = await builtCodes(session, table);
  const ifBuilt = (outline: StoredOutline | undefined): StoredOutline | undefined =>
    outline?.codes.some((code) => built.includes(code)) ? outline : undefined;
  const stored = await storedOutline(session, table);
  const isOpen = !ifBuilt(stored) && node && hasOutline(session.ws, node);
  return (isOpen ? ifBuilt(await unlessBroken(session, presentOutline(session, node))) : undefined) ?? stored;
}

type Naming = (code: string, of?: "fold") => Code;

/** It matches no model. */
const OTHER_CODE = "other";

/** A weak secret could be guessed from a hash of the SQL that holds it, so no such hash is passed on. */
function naming({ ws: { project, secrets } }: Session, outline: StoredOutline | undefined): Naming {
  const hasSecrets = Object.values(project.vars).some((value) => secrets.areIn(value));
  return (code, of) => {
    const at = outline?.codes.indexOf(code) ?? -1;
    // An outline lists a fold only if that may hold a secret.
    const isSafe = !hasSecrets || code === foreign.code || (of === "fold" && outline !== undefined);
    return at >= 0 ? at : isSafe ? code : OTHER_CODE;
  };
}

const buildOf = ({ code, basis, fold }: Provenance, name: Naming): Build => ({
  code: name(code),
  basis,
  fold: fold === undefined ? undefined : name(fold, "fold"),
});

/** Only nodes, since any other input may be known by a path. */
async function inputsIn(session: Session, { whole, partitions }: TableState): Promise<string[]> {
  const { compiler } = session.ws;
  const names = new Set([whole ?? [], [...partitions.values()]].flat().flatMap(({ inputs }) => Object.keys(inputs)));
  const roster = [...names].every(compiler.find) ? [] : [...(await rosterOf(session)).values()];
  return [...names].filter((name) => compiler.find(name) || roster.some(({ node }) => node === name)).sort();
}

/** With those whose rows have expired since the last run, which the next would keep too. */
async function keptIn(session: Session, state: TableState): Promise<Instant[]> {
  const { clock, partitions } = state;
  const edges = (await inputsIn(session, state)).map((input) => ({ input, reaches: [] }));
  const shortfall = clock && (await unlessBroken(session, session.expiry.shortfall(clock.grain, edges)));
  if (!clock || !shortfall || !mayExpire(shortfall)) return keptPartitions(state);
  return [...partitions].flatMap(([start, built]) =>
    built.kept || isHistory(partitionAt(start, clock.grain), built, built.inputs, shortfall) ? start : [],
  );
}

/** What a model keeps has not expired for its readers, so it is found in dependency order. */
export async function noteKept(session: Session): Promise<void> {
  const { ws, store, expiry } = session;
  for (const { name, kind, table } of ws.graph.order.map(ws.compiler.node)) {
    const state = kind === "model" ? await store.recordedWithProvenances(table) : undefined;
    if (state?.partitions.size) expiry.kept.set(name, await keptIn(session, state));
  }
}

/** Runs with windows can leave each partition with SQL of its own. Only so many of the latest are told apart. */
const MOST_BUILDS = 4;

async function partitionBuilds(session: Session, state: TableState, { grain }: Clock, name: Naming): Promise<Build[]> {
  const kept = new Set(await keptIn(session, state));
  const groups = new Map<string, { readonly build: Build; readonly starts: Instant[] }>();
  for (const [start, provenance] of [...state.partitions].reverse()) {
    if (kept.has(start) && !state.content.partitions.has(start)) continue;
    const mark = kept.has(start) ? ({ kept: true } as const) : provenance.expired ? ({ isLate: true } as const) : {};
    const own = { ...buildOf(provenance, name), ...mark };
    const isToldApart = groups.has(JSON.stringify(own)) || groups.size < MOST_BUILDS || typeof own.code === "number";
    const build = isToldApart ? own : { code: OTHER_CODE, fold: "kept" in mark ? own.fold : undefined, ...mark };
    const group = groups.get(JSON.stringify(build)) ?? { build, starts: [] };
    groups.set(JSON.stringify(build), group);
    group.starts.push(start);
  }
  return [...groups.values()].map(({ build, starts }) => ({
    ...build,
    windows: windowsJson(windowsOf(starts, grain)),
  }));
}

type Facts = Omit<DescribedTable, "catalog" | "schema" | "name">;

async function ofState(session: Session, table: TableName, name: Naming): Promise<Facts | undefined> {
  const recorded = await session.store.recorded(table);
  const state = recorded && (await findWhole({ state: session.store }, table, recorded));
  if (!state) return undefined;
  const { kind, clock, whole, content } = state;
  // A view is fingerprinted only once something reads it.
  const isCounted = clock && !(whole && "" in whole.inputs);
  return {
    kind,
    columns: columnsJson(state.columns),
    record: "table",
    clock: clock && { ...clock },
    builds: whole ? [buildOf(whole, name)] : clock ? await partitionBuilds(session, state, clock, name) : [],
    inputs: await inputsIn(session, state),
    held: isCounted ? heldIn(content.partitions.keys(), clock) : undefined,
  };
}

/** The record of a load or a seed does not say which partitions it has, so they are counted. */
async function counted(
  session: Session,
  table: TableName,
  { columns }: TableInfo,
  node: ProjectNode | undefined,
): Promise<Facts> {
  const clock = node && (await unlessBroken(session, (async () => checkedClock(node, columns))()));
  const { partitions, unplaced } = await session.backend.fingerprint(selectAll(scan(table, columns)), {
    clock,
    countOnly: true,
  });
  return { hasRows: partitions.size + unplaced.rows > 0, held: clock && heldIn(partitions.keys(), clock) };
}

async function factsOf(
  session: Session,
  table: TableName,
  node: ProjectNode | undefined,
  name: Naming,
): Promise<Facts | undefined> {
  const { store, backend } = session;
  const load = (await holdsLoad(store, table)) ? await store.record(loadKey(table)) : undefined;
  const seed = await store.record(seedKey(table));
  const state = load || seed?.intact ? undefined : await ofState(session, table, name);
  const info = state ? undefined : await backend.describe(table);
  if (!info) return state;
  const shape = { kind: info.kind, columns: columnsJson(info.columns) };
  if (load)
    return {
      ...shape,
      record: "load",
      builds: [{ code: name(load.document) }],
      ...(await counted(session, table, info, node)),
    };
  if (!seed) return { ...shape, record: "claim" };
  const builds = [{ code: seed.document }];
  return { ...shape, record: "seed", builds, ...(await counted(session, table, info, node)) };
}

/** A table of the project's, and its helpers. `node` is the one that has its name now. */
export async function describeOwn(
  session: Session,
  table: TableName,
  node: ProjectNode | undefined,
): Promise<DescribedTable[]> {
  const outline = await outlineFor(session, table, node);
  const name = naming(session, outline);
  const facts = await factsOf(session, table, node, name);
  if (!facts) return [];
  const helpers = describedHelpers(table).map(async (helper) => {
    const found = await ofState(session, helper, name);
    return found ? { ...helper, ...found } : [];
  });
  const listed = outline && {
    ...outline,
    key: outline.key && [...outline.key],
    columns: outline.columns.map(([column, value]): [string, string] => [column, value]),
  };
  const { node: address, project, isLeft, move } = (await rosterOf(session)).get(tableKey(table)) ?? {};
  // A project that declares no name is known by its folder's, which is another on another machine.
  const isOfOtherProject = project !== session.ws.project.name || undefined;
  const entry = address === undefined ? undefined : { node: address, isOfOtherProject, isLeft, move };
  return [{ ...table, ...facts, entry, outline: listed }, ...(await Promise.all(helpers)).flat()];
}
