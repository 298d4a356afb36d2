/** History is not a cache: which stored rows no rebuild gives back. */
import type { Diagnostic } from "../../core/diagnostic.js";
import { scan, selectAll } from "../../core/ir/build.js";
import { gathersHistory } from "../../core/model/history.js";
import type { Model, ProjectNode } from "../../core/model/project.js";
import { companionTable, type TableName, tableLabel } from "../../core/relation.js";
import { isHistory } from "../../core/state/expiry.js";
import { loadKey, seedKey, stateKey } from "../../core/state/keys.js";
import { foreign, type TableState } from "../../core/state/table.js";
import { type Clock, type Instant, partitionAt, windowsOf } from "../../core/time.js";
import { windowsText } from "../../core/windows-text.js";
import type { Session } from "../run/session.js";
import { ExpiryBook } from "../state/expiry.js";

/** The rows that a load has gathered; or partitions, of the table or of its partials, whose source rows have expired. */
export type History =
  | { readonly kind: "load" }
  | { readonly kind: "partitions" | "partials"; readonly clock: Clock; starts(): Promise<readonly Instant[]> };

/** The SQL that made the table may be gone, so its record alone must tell. */
export async function expiredPartitions({ ws, ledger, inputs }: Session, state: TableState): Promise<Instant[]> {
  const { clock, partitions, content } = state;
  if (!clock) return [];
  const names = new Set([...partitions.values()].flatMap(({ inputs }) => Object.keys(inputs)));
  // A book of its own, since the models in between have yet to run.
  const shortfall = await new ExpiryBook(ws, ledger, inputs, true).shortfall(
    clock.grain,
    [...names].map((input) => ({ input, reaches: [] })),
  );
  return [...content.partitions.keys()].filter((start) => {
    const built = partitions.get(start) ?? foreign;
    return built.kept || isHistory(partitionAt(start, clock.grain), built, {}, shortfall);
  });
}

/** A record of another kind that is intact is the later one. */
export async function holdsLoad({ ledger }: Session, table: TableName): Promise<boolean> {
  const [load, ...others] = await Promise.all([loadKey, stateKey, seedKey].map((keyOf) => ledger.record(keyOf(table))));
  return load !== undefined && !others.some((record) => record?.intact);
}

/** What a table that exists may hold. It reads only records; `starts` reads the sources. */
export async function historiesIn(session: Session, table: TableName): Promise<History[]> {
  if (await holdsLoad(session, table)) return [{ kind: "load" }];
  const places = { partitions: table, partials: companionTable(table, "partials") };
  const found = (["partitions", "partials"] as const).map(async (kind): Promise<History[]> => {
    const state = await session.ledger.recorded(places[kind]);
    if (!state?.clock || state.partitions.size === 0) return [];
    return [{ kind, clock: state.clock, starts: () => expiredPartitions(session, state) }];
  });
  return (await Promise.all(found)).flat();
}

export const losesHistory = (
  { name, span }: Pick<ProjectNode, "name" | "span">,
  what: string,
  otherwise: string,
): Diagnostic => ({
  code: "loses-history",
  span,
  model: name,
  message: `${what}, and no rebuild gives those rows back.`,
  help: `${otherwise}, or pass --discard-history ${name} to let them go. The table is as it was.`,
});

export const expiredText = (starts: readonly Instant[], { grain }: Clock): string =>
  `${windowsText(windowsOf(starts, grain))}, whose source rows have expired`;

/** Words for the rows of a history. Undefined if it has none. */
export async function rowsOf(
  { backend }: Session,
  { table }: ProjectNode,
  history: History,
): Promise<string | undefined> {
  if (history.kind !== "load") {
    const starts = await history.starts();
    return starts.length > 0 ? `${tableLabel(table)} holds ${expiredText(starts, history.clock)}` : undefined;
  }
  const columns = (await backend.describe(table))?.columns;
  const counted = columns && (await backend.fingerprint(selectAll(scan(table, columns)), { countOnly: true }));
  return counted?.unplaced.rows ? `${tableLabel(table)} holds what earlier runs have gathered` : undefined;
}

/** Whether a load is to start again from its query alone. Another tool's incremental model keeps that tool's meaning. */
export async function startsAnew(session: Session, model: Model): Promise<boolean | undefined> {
  if (!gathersHistory(model)) return undefined;
  if (session.allowed.discards(model)) return true;
  // The table was a plain one until this edit. It holds no versions to add to.
  const isDerived = (await session.ledger.record(stateKey(model.table)))?.intact === true;
  return isDerived && (session.options.fullRefresh === true || model.strategy.method.kind === "scd2");
}
