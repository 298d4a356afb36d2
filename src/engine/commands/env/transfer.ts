/** Copies a node's tables together with the records that describe them, so that nothing has to be computed again. */

import type { Backend, StoredRecord } from "../../../backends/backend.js";
import { totalOf } from "../../../core/fingerprint.js";
import { scan, selectAll } from "../../../core/ir/build.js";
import { holdsLoad } from "../../../core/maintain/history.js";
import { layoutOf } from "../../../core/maintain/load/write.js";
import { findWhole } from "../../../core/maintain/situation.js";
import { traitsOf } from "../../../core/maintain/table.js";
import { remembering, renderingOf } from "../../../core/maintain/templates/record.js";
import { loadMethodOf } from "../../../core/model/history.js";
import type { ProjectNode } from "../../../core/model/project.js";
import type { Plan, Step } from "../../../core/plan/plan.js";
import { writing } from "../../../core/plan/plan.js";
import type { TableName } from "../../../core/relation.js";
import { companionTable } from "../../../core/relation.js";
import { fingerprintDigest } from "../../../core/state/content.js";
import { keysOfTable, loadKey, outlineKey, seedKey, stateKey, viewFilesKey } from "../../../core/state/keys.js";
import type { Session } from "../../state/session.js";
import { fingerprintTable } from "../../state/store.js";

/** Its rows depend on earlier runs, so no run can compute them again. */
export const keepsHistory = (node: ProjectNode): boolean => traitsOf(node)?.accumulates === true;

/** Undefined where there is no table. */
export async function rowsDigest(backend: Backend, table: TableName): Promise<string | undefined> {
  const info = await backend.describe(table);
  return info?.kind === "table" ? fingerprintDigest(totalOf(await fingerprintTable(backend, table, info))) : undefined;
}

/** Removes every record about these tables. */
export const forgetting = (tables: readonly TableName[]): Plan =>
  tables.flatMap((table) => [...keysOfTable(table), viewFilesKey(table)]).map((key) => ({ kind: "forget", key }));

export const dropping = (tables: readonly TableName[]): Plan => [
  ...writing(tables.map((table) => ({ kind: "drop", table }))),
  ...forgetting(tables),
];

/** One table. With `takes`, the old one is gone afterwards, which spares a database the copy. */
export async function tableTransfer(
  session: Session,
  node: ProjectNode,
  from: TableName,
  to: TableName,
  takes = false,
): Promise<Plan> {
  const { backend, store } = session;
  store.prefetch([from, to].flatMap(keysOfTable));
  const info = await backend.describe(from);
  if (info?.kind !== "table") return [];
  const load = (await holdsLoad(store, from)) ? await store.record(loadKey(from)) : undefined;
  const [recorded, seed] = [load ? undefined : await store.recorded(from), await store.record(seedKey(from))];
  // Where someone else has changed the rows, the record is first held against them.
  const state = recorded && (await findWhole({ state: store }, from, recorded));
  const rendered = await renderingOf(store, from);
  const outline = await store.record(outlineKey(from));
  const layout =
    node.kind === "model" && loadMethodOf(node) ? layoutOf(node, info.columns) : state?.clock && { clock: state.clock };
  const carried = (key: string, record: StoredRecord | undefined): Step =>
    record ? { kind: "remember", key, document: record.document, table: to } : { kind: "forget", key };
  return [
    ...writing([
      takes
        ? { kind: "swap", table: to, from }
        : { kind: "replace-table", table: to, query: selectAll(scan(from, info.columns)), layout },
    ]),
    state ? { kind: "record", table: to, state } : { kind: "forget", key: stateKey(to) },
    carried(loadKey(to), load),
    carried(seedKey(to), seed?.intact ? seed : undefined),
    ...(outline ? [{ kind: "remember", key: outlineKey(to), document: outline.document } as const] : []),
    ...(rendered ? [remembering(to, rendered)] : []),
  ];
}

/** The helper tables of maintenance by key stay behind, and are made again by the next change. */
function withoutKeyedHelpers(step: Step): Step {
  const whole = step.kind === "record" ? step.state.whole : undefined;
  if (step.kind !== "record" || !whole?.keyed) return step;
  return { ...step, state: { ...step.state, whole: { ...whole, keyed: { ...whole.keyed, helpers: [] } } } };
}

export async function transferOf(session: Session, node: ProjectNode, from: TableName, to: TableName): Promise<Plan> {
  const helpers = (traitsOf(node)?.helpers ?? []).map((role) =>
    tableTransfer(session, node, companionTable(from, role), companionTable(to, role)),
  );
  return (await Promise.all([tableTransfer(session, node, from, to), ...helpers])).flat().map(withoutKeyedHelpers);
}
