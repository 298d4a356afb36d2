/** Whether a node's table was built from the SQL that the project has now. No row is read. */

import { isEphemeral } from "../../../compiler/compiler.js";
import { IngotError } from "../../../core/diagnostic.js";
import type { Buildable } from "../../../core/maintain/maintainer.js";
import { traitsOf } from "../../../core/maintain/table.js";
import type { Template } from "../../../core/model/body.js";
import type { Model, ProjectNode } from "../../../core/model/project.js";
import { renderedKey, stateKey } from "../../../core/state/keys.js";
import { foreign } from "../../../core/state/provenance.js";
import { situationOf } from "../../execute/build.js";
import { maintenance } from "../../execute/compiled.js";
import { connect } from "../../execute/connection.js";
import type { Session } from "../../state/session.js";
import { openSession } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import { isAsRendered } from "./rendered.js";

/** "partly": a run with a window left some partitions as other SQL made them. */
export type Currency = "wholly" | "partly" | "not";

const isTemplate = (node: ProjectNode): node is Model & { readonly body: Template } =>
  node.kind === "model" && node.body.kind === "template";

async function currencyOf(session: Session, node: Buildable, key: string): Promise<Currency> {
  const { ws, store, backend } = session;
  if (isTemplate(node)) return (await isAsRendered(session, node)) ? "wholly" : "not";
  const record = await store.record(key);
  // Only its record says what a seed's table holds.
  if (!record || !(record.intact || (node.kind === "model" && (await backend.describe(node.table))))) return "not";
  const situation = situationOf(session, node, connect(ws, backend), { kind: "stale" });
  const codes = await (await maintenance(ws, node)).codes(situation);
  const state = key === stateKey(node.table) ? await store.recordedWithProvenances(node.table) : undefined;
  if (!state) return codes.includes(record.document) ? "wholly" : "not";
  const all = state.whole ? [state.whole] : [...state.partitions.values()];
  const built = all.filter(({ code, kept }) => code !== foreign.code && !kept);
  // Rows that a hook has changed no longer say which SQL made them.
  if (node.kind === "model" && node.hooks && built.length === 0) return "partly";
  const current = built.filter(({ code }) => codes.includes(code)).length;
  return current === built.length ? "wholly" : current > 0 ? "partly" : "not";
}

/** By name, for those of the nodes that leave a record. What does not compile is not built. */
export async function builtStates(ws: Workspace, nodes: readonly ProjectNode[]): Promise<Map<string, Currency>> {
  const session = await openSession(ws, {});
  const recorded = nodes.flatMap((node) => {
    const isRendered = isTemplate(node) && !isEphemeral(node);
    const key = (isRendered ? renderedKey : traitsOf(node)?.recordKey)?.(node.table);
    return key && node.kind !== "source" ? { node, key } : [];
  });
  session.store.prefetch(recorded.map(({ key }) => key));
  const states = recorded.map(async ({ node, key }): Promise<[string, Currency]> => {
    try {
      return [node.name, await currencyOf(session, node, key)];
    } catch (error) {
      if (!(error instanceof IngotError) || ws.signal?.aborted) throw error;
      return [node.name, "not"];
    }
  });
  return new Map(await Promise.all(states));
}
