/** The tables that this project built on this target, and that none of its nodes has any more. */

import { follower } from "../../compiler/behind.js";
import { isEphemeral } from "../../compiler/compiler.js";
import { namesOf } from "../../compiler/names.js";
import { wholeFile } from "../../core/diagnostic.js";
import { helpedBy } from "../../core/maintain/helpers.js";
import { renderingOf } from "../../core/maintain/templates/record.js";
import { originOf } from "../../core/model/project.js";
import { hasTemplates } from "../../core/model/strategy.js";
import { companionTable, type TableName, tableKey, tableName } from "../../core/relation.js";
import { allReads, ifUnparsed, noReads, type Reads } from "../../core/resolve/reads.js";
import { copyKey, keysOfTable } from "../../core/state/keys.js";
import { unquoted } from "../../core/token.js";
import type { Session } from "../state/session.js";
import type { Workspace } from "../workspace.js";
import { movesOf } from "./moves.js";
import { claimOn, isOfTarget, isOurs, type Owner, ownersOf, recordsOf, wasBuilt } from "./ownership.js";
import { readRoster, schemasOf } from "./roster.js";
import { sourcesByTable } from "./sources.js";

export interface Orphan {
  readonly table: TableName;
  /** The address of the model or seed that it was built for, where that is recorded. */
  readonly node: string | undefined;
  /** Only its helpers are left. */
  readonly isGone: boolean;
  readonly helpers: readonly TableName[];
}

/** Every name under which a schema, or that of its helpers, shows a table. */
async function namesIn({ tablesIn }: Session, schema: string): Promise<TableName[]> {
  const helpers = await tablesIn(companionTable(tableName(schema, ""), "").schema);
  const helped = helpers.flatMap((helper) => helpedBy(helper) ?? []).map((name) => tableName(schema, name));
  return [...new Map([...helped, ...(await tablesIn(schema))].map((table) => [tableKey(table), table])).values()];
}

/** Any project may replace the table of one that has no name, but only that project may call it an orphan. */
async function isOwnWork(
  session: Session,
  table: TableName,
  owner: Owner | undefined,
  isListed: boolean,
): Promise<boolean> {
  const { ws, store } = session;
  if (hasTemplates(ws.project)) return (await renderingOf(store, table))?.project === ws.project.name;
  const claim = await claimOn(session, table);
  // The roster knows a table that was built before the project had a name.
  if (claim && claim.project !== ws.project.declaredName && !(isListed && claim.project === undefined)) return false;
  if (owner?.kind === "nobody") return claim !== undefined;
  const isCopy = (await recordsOf(session, [copyKey(table)])).some(({ intact }) => intact);
  // A move that was cut short may have left a table without its records.
  const isBuilt = claim !== undefined || (await wasBuilt(session, table));
  return isBuilt && !isCopy && isOurs(session, owner) && isOfTarget(session, owner);
}

/** With those that some SQL still reads. `session` is production's. */
export async function unownedTables(session: Session): Promise<Orphan[]> {
  const { ws } = session;
  const { project } = ws;
  const [roster, names] = [await readRoster(session), namesOf(project)];
  const stored = project.nodes.filter((node) => node.kind !== "source" && !isEphemeral(node));
  const taken = new Set(
    [...stored.map(({ table }) => table), ...(await movesOf(session)).map(({ from }) => from)].map(names.keyOf),
  );
  const listed = (await Promise.all(schemasOf(ws, roster).map((schema) => namesIn(session, schema)))).flat();
  const isOthers = (table: TableName): boolean =>
    (roster.get(tableKey(table))?.project ?? project.name) !== project.name;
  const untaken = listed.filter((table) => !taken.has(names.keyOf(table)) && !isOthers(table));
  // Most of a shared schema may be strangers', and each would cost a request to look at.
  session.store.prefetch(untaken.flatMap(keysOfTable));
  const records = await Promise.all(untaken.map((table) => recordsOf(session, keysOfTable(table))));
  const candidates = untaken.filter((_, at) => records[at]?.length);
  if (candidates.length === 0) return [];

  const helpers = await Promise.all(candidates.map(session.helpersOf));
  const [owners, sourcesIn] = [
    await ownersOf(session, [...candidates, ...helpers.flat()]),
    await sourcesByTable(session, true),
  ];
  const ownerOf = (table: TableName): Owner | undefined => owners.get(tableKey(table));
  const isOwnHelper = (helper: TableName): boolean =>
    isOurs(session, ownerOf(helper)) && isOfTarget(session, ownerOf(helper)) && sourcesIn(helper).length === 0;
  const found = candidates.map(async (table, at): Promise<Orphan[]> => {
    const [isGone, own] = [ownerOf(table)?.kind === "nobody", helpers[at]?.filter(isOwnHelper) ?? []];
    const isOrphan =
      sourcesIn(table).length === 0 && (await isOwnWork(session, table, ownerOf(table), roster.has(tableKey(table))));
    return isOrphan && (!isGone || own.length > 0)
      ? [{ table, node: roster.get(tableKey(table))?.node, isGone, helpers: own }]
      : [];
  });
  return (await Promise.all(found)).flat().sort((a, b) => (tableKey(a.table) < tableKey(b.table) ? -1 : 1));
}

/** What the project's models and checks name outside it. */
async function outsideReads({ project, graph, frontEnd }: Workspace): Promise<Reads> {
  const names = namesOf(project);
  const ofChecks = project.checks.map(async ({ rule }): Promise<Reads[]> => {
    if (rule.kind === "column") {
      const quoted = rule.rule.kind === "relationships" ? [rule.rule.to.split(".")] : [];
      return [{ ...noReads, quoted }];
    }
    return rule.body.kind === "sql" ? [await frontEnd.reads(rule.body.sql, project).catch(ifUnparsed)] : [];
  });
  const all = allReads([...graph.outside.values(), ...(await Promise.all(ofChecks)).flat()]);
  return { ...all, tables: all.tables.filter(({ path }) => !names.node(path)) };
}

export interface Orphans {
  readonly orphans: readonly Orphan[];
  /** Those that a model, a check or a hook reads all the same, also through a view or a macro of the target. */
  readonly stillRead: readonly Orphan[];
}

/** The keys of those among `tables` that the project reads, and of more. */
async function readTables({ ws, backend }: Session, tables: readonly TableName[]): Promise<Set<string>> {
  const { keyOf } = namesOf(ws.project);
  const [reads, keys] = [await outsideReads(ws), new Set(tables.map(keyOf))];
  // A lake lists none of its tables to a follower, and stores its views in a form of its own.
  const followed = await Promise.all([follower(ws)(reads), follower(ws, (table) => keys.has(keyOf(table)))(reads)]);
  const sources = ws.project.nodes.filter((node) => node.kind === "source" && !originOf(node) && !node.table.catalog);
  const named = [...followed.flatMap((each) => each.tables), ...sources.map(({ table }) => table)];
  const found = new Map(named.map((table) => [keyOf(table), table]));
  for (const view of found.values())
    for (const table of (await backend.inputsOfView?.(view)) ?? []) found.set(keyOf(table), table);
  return new Set(found.keys());
}

/** Every word of the project's hooks, any of which may be a table's name. */
async function wordsOfHooks({ project, frontEnd }: Workspace): Promise<Set<string>> {
  const hooks = project.nodes.flatMap((node) =>
    node.kind === "model" && node.hooks ? [...node.hooks.before, ...node.hooks.after] : [],
  );
  const texts = [...new Set(hooks.map(({ sql }) => sql))];
  const tokens = await Promise.all(texts.map((sql) => frontEnd.tokenize(wholeFile("<generated>", sql))));
  return new Set(tokens.flat().flatMap((token) => (token.kind === "word" ? unquoted(token).toLowerCase() : [])));
}

/** It changes nothing. `session` is production's. */
export async function orphansOf(session: Session): Promise<Orphans> {
  const unowned = await unownedTables(session);
  if (unowned.length === 0) return { orphans: [], stillRead: [] };
  const tablesOf = ({ table, helpers }: Orphan): TableName[] => [table, ...helpers];
  const [read, words] = [await readTables(session, unowned.flatMap(tablesOf)), await wordsOfHooks(session.ws)];
  const isRead = (orphan: Orphan): boolean =>
    tablesOf(orphan).some((table) => read.has(tableKey(table)) || words.has(table.name.toLowerCase()));
  return { orphans: unowned.filter((each) => !isRead(each)), stillRead: unowned.filter(isRead) };
}
