/**
 * Which model each table was built for, in one record of the target's state. A model chooses its schema and its name,
 * so nothing else says where its table was before an edit, or in which schemas a project has built.
 */

import { isEphemeral } from "../../compiler/compiler.js";
import type { ProjectNode } from "../../core/model/project.js";
import type { Step } from "../../core/plan/plan.js";
import { type TableName, tableKey } from "../../core/relation.js";
import { readDocument, writeDocument } from "../../core/state/document.js";
import { rosterKey } from "../../core/state/keys.js";
import { sameName } from "../../core/types.js";
import type { Session } from "../state/session.js";
import type { Workspace } from "../workspace.js";

export interface Entry {
  readonly table: TableName;
  /** The address of its model or seed. */
  readonly node: string;
  /** The project's declared name, or else its folder's. */
  readonly project: string;
  readonly isUnnamed?: true | undefined;
  /** Its node has another table now. */
  readonly isLeft?: true | undefined;
  /** A move to it has begun, and not ended. */
  readonly move?: { readonly from: TableName; readonly isCopied: boolean } | undefined;
}

/** By `tableKey`. */
export type Roster = ReadonlyMap<string, Entry>;

const keyOf = ({ project }: Workspace): string => rosterKey(project.target.schema);

/** What an entry says of the project that makes it. */
export const signature = ({ project }: Workspace): Pick<Entry, "project" | "isUnnamed"> => ({
  project: project.name,
  isUnnamed: project.declaredName === undefined || undefined,
});

/** A project with no name may be checked out in another folder, or gain a name. It is known by a table that it still builds. */
function recognized(ws: Workspace, entries: readonly Entry[]): Entry[] {
  const own = new Map(ws.project.nodes.map(({ name, table }) => [tableKey(table), name]));
  const isShared = ({ table, node, isUnnamed }: Entry): boolean =>
    isUnnamed === true && sameName(own.get(tableKey(table)) ?? "", node);
  const former = new Set(entries.filter(isShared).map(({ project }) => project));
  return entries.map((entry) =>
    entry.isUnnamed && former.has(entry.project) ? { ...entry, ...signature(ws) } : entry,
  );
}

/** Only a native project has one. */
export async function readRoster({ ws, store }: Session): Promise<Roster> {
  const record = ws.project.format === "native" ? await store.record(keyOf(ws)) : undefined;
  const entries = record ? readDocument<{ readonly entries: Entry[] }>(record.document).entries : [];
  return new Map(recognized(ws, entries).map((entry) => [tableKey(entry.table), entry]));
}

const rosterDocument = (roster: Roster): string => writeDocument({ entries: [...roster.values()] });

/** The step that makes this the target's roster. */
export const storing = (ws: Workspace, roster: Roster): Step => ({
  kind: "remember",
  key: keyOf(ws),
  document: rosterDocument(roster),
});

export const without = (roster: Roster, tables: readonly TableName[]): Roster => {
  const gone = new Set(tables.map(tableKey));
  return new Map([...roster].filter(([key]) => !gone.has(key)));
};

/** With these nodes at their present tables. A move out of one of those is off, since that table is in use again. */
export function withNodes(ws: Workspace, roster: Roster, nodes: readonly ProjectNode[]): Roster {
  const { project } = ws;
  const names = new Set(nodes.map(({ name }) => name.toLowerCase()));
  const tables = new Set(nodes.map(({ table }) => tableKey(table)));
  const amended = (entry: Entry): Entry => ({
    ...entry,
    ...(entry.project === project.name && names.has(entry.node.toLowerCase()) && { isLeft: true }),
    ...(entry.move && tables.has(tableKey(entry.move.from)) && { move: undefined }),
  });
  return new Map([
    ...[...roster].map(([key, entry]) => [key, amended(entry)] as const),
    ...nodes.map(({ name, table }) => [tableKey(table), { table, node: name, ...signature(ws) }] as const),
  ]);
}

/** The record that enrols these nodes, by its key, if it differs from the stored one. */
export async function enrolment(session: Session, nodes: readonly ProjectNode[]): Promise<Map<string, string>> {
  const { ws } = session;
  if (ws.project.format !== "native" || ws.environment) return new Map();
  const roster = await readRoster(session);
  const document = rosterDocument(
    withNodes(
      ws,
      roster,
      nodes.filter((node) => !isEphemeral(node)),
    ),
  );
  const stored = (await session.store.record(keyOf(ws)))?.document ?? rosterDocument(roster);
  return new Map(document === stored ? [] : [[keyOf(ws), document]]);
}

/** The target's own, and those that its nodes choose or once chose. */
export function schemasOf({ project }: Workspace, roster: Roster): string[] {
  const own = project.format === "native" ? project.nodes.filter(({ kind }) => kind !== "source") : [];
  const all = [project.target.schema, ...new Set([...own, ...roster.values()].map(({ table }) => table.schema))];
  return all.filter((schema, at) => all.findIndex((each) => sameName(each, schema)) === at);
}
