/** The record of a table's outline, which a run leaves for `diff`. */

import { holdsLoad } from "../../core/maintain/history.js";
import type { Buildable, Outcome } from "../../core/maintain/maintainer.js";
import { hooksDigest, type Outline, outlineOf, settingsDigest, withoutSecrets } from "../../core/maintain/outline.js";
import { maintainerOf } from "../../core/maintain/table.js";
import type { Model, ProjectNode } from "../../core/model/project.js";
import type { TableName } from "../../core/relation.js";
import { readDocument, writeDocument } from "../../core/state/document.js";
import { loadKey, outlineKey } from "../../core/state/keys.js";
import { foreign } from "../../core/state/provenance.js";
import type { Session } from "../state/session.js";
import type { Workspace } from "../workspace.js";
import { situationOf } from "./build.js";
import { compiledOf, maintenance } from "./compiled.js";
import { connect } from "./connection.js";

export interface StoredOutline extends Outline {
  /** What the other records of the table and its helpers call that SQL. It counts only for rows that have one of these. */
  readonly codes: readonly string[];
}

export const hasOutline = ({ project }: Workspace, node: ProjectNode): node is Model =>
  project.format === "native" && node.kind === "model" && maintainerOf(node).stores !== "nothing";

export async function codesOf(session: Session, model: Buildable): Promise<string[]> {
  const { ws, backend } = session;
  const { codes, partials } = await maintenance(ws, model);
  const own = await codes(situationOf(session, model, connect(ws, backend), { kind: "stale" }));
  if (!partials) return [...own];
  const { unit, fold } = partials;
  // A fold outlasts most edits, so a description gives it as it is where it can.
  return [...own, unit.code, ...(withoutSecrets(unit.query, ws.secrets) === unit.query ? [] : [fold])];
}

export async function presentOutline(session: Session, model: Model): Promise<StoredOutline> {
  const { ws } = session;
  const outline = await outlineOf(compiledOf(ws), model, (await maintenance(ws, model)).method);
  return { ...outline, codes: await codesOf(session, model) };
}

export async function storedOutline({ store }: Session, table: TableName): Promise<StoredOutline | undefined> {
  const record = await store.record(outlineKey(table));
  return record && readDocument<StoredOutline>(record.document);
}

/** Those that its rows were built from, but for the rows that are history or another program's. */
export async function builtCodes({ store }: Session, table: TableName): Promise<string[]> {
  const load = (await holdsLoad(store, table)) ? await store.record(loadKey(table)) : undefined;
  if (load) return [load.document];
  const state = await store.recordedWithProvenances(table);
  const built = state?.whole ? [state.whole] : [...(state?.partitions.values() ?? [])];
  return [...new Set(built.flatMap(({ code, kept }) => (kept || code === foreign.code ? [] : code)))];
}

/** By state key: the outlines of the models that a run has built from other SQL than before. */
export async function outlineRecords(
  session: Session,
  settled: ReadonlyMap<Buildable, Pick<Outcome, "work">>,
): Promise<(readonly [string, string])[]> {
  const { ws } = session;
  // A reader of a renamed model stays fresh, and has other codes all the same.
  const hasRenames = ws.project.nodes.some((node) => node.kind === "model" && node.renamedFrom);
  const records = [...settled].map(async ([node, { work }]) => {
    if (!hasOutline(ws, node)) return [];
    const stored = await storedOutline(session, node.table);
    const isCurrent =
      stored?.settings === settingsDigest(compiledOf(ws)) &&
      stored.hooks === hooksDigest(node) &&
      ((work.status === "fresh" && !hasRenames) || stored.codes.join() === (await codesOf(session, node)).join());
    return isCurrent ? [] : [[outlineKey(node.table), writeDocument(await presentOutline(session, node))] as const];
  });
  return (await Promise.all(records)).flat();
}
