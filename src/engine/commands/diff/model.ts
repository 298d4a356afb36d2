/** How one model or seed differs from the table that was built from it. */

import { isEphemeral } from "../../../compiler/compiler.js";
import { loadedColumns } from "../../../compiler/load-columns.js";
import { defaultTable } from "../../../core/address.js";
import { asDeclared } from "../../../core/maintain/load/evolve.js";
import { startsAnew } from "../../../core/maintain/load/maintainer.js";
import type { Buildable } from "../../../core/maintain/maintainer.js";
import { hooksDigest, keyOf, portableCode } from "../../../core/maintain/outline.js";
import { schemaChange } from "../../../core/maintain/schema-change.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import { gathersHistory, isProgram } from "../../../core/model/history.js";
import type { Model, Seed } from "../../../core/model/project.js";
import { isNoMigration, migrationOf } from "../../../core/plan/migration.js";
import type { Write } from "../../../core/plan/write.js";
import { type TableName, tableKey } from "../../../core/relation.js";
import type { TableInfo } from "../../../core/result.js";
import { seedKey, stateKey } from "../../../core/state/keys.js";
import { type Field, findNamed, sameName, sameType } from "../../../core/types.js";
import { situationOf } from "../../execute/build.js";
import { compiledOf } from "../../execute/compiled.js";
import { connect } from "../../execute/connection.js";
import { builtCodes, codesOf, storedOutline } from "../../execute/outlines.js";
import { asTransaction, spell } from "../../execute/spelling.js";
import { historyIn } from "../../safety/history.js";
import { isOurs, ownersOf, takesItsName, wasBuilt } from "../../safety/ownership.js";
import type { Session } from "../../state/session.js";
import { rosterOf } from "../describe/tables.js";
import { type NodeResult, reasonsOf } from "../run/report.js";
import type { ColumnDiff, ModelDiff, Need } from "./result.js";

const columnDiffs = (stored: readonly Field[], wanted: readonly Field[]): ColumnDiff[] =>
  [...wanted, ...stored.filter(({ name }) => !findNamed(wanted, name))]
    .map(({ name }) => ({ name, from: findNamed(stored, name)?.type, to: findNamed(wanted, name)?.type }))
    .filter(({ from, to }) => !from || !to || !sameType(from, to));

export async function spelled({ backend }: Session, writes: readonly Write[]): Promise<readonly string[]> {
  const statements = await Promise.all(writes.map((write) => spell(backend, write, false)));
  return asTransaction(backend, statements.flat());
}

/** What is stored of a model, at the name that its table has before the run. */
interface Stored extends TableInfo {
  readonly table: TableName;
}

/** An intact record spares a request for each table. Another tool's need not list its columns. */
async function infoOf({ ws, store, backend }: Session, table: TableName): Promise<TableInfo | undefined> {
  const isVouched = ws.project.format === "native" && (await store.record(stateKey(table)))?.intact;
  return isVouched ? store.recorded(table) : backend.describe(table);
}

/** Whether a run changes the table that is there, and does not make another. */
async function isCarriedOn(session: Session, model: Model, { kind, table }: Stored): Promise<boolean> {
  const { ws, backend } = session;
  if (ws.project.format !== "native" || !maintainerOf(model).isIncremental || kind !== "table") return false;
  const situation = situationOf(session, model, connect(ws, backend), { kind: "stale" });
  return !(gathersHistory(model) && (await startsAnew({ ...model, table }, situation)));
}

async function alteration(
  session: Session,
  model: Model,
  stored: Stored,
  columns: readonly Field[],
): Promise<Pick<ModelDiff, "migration" | "needs">> {
  const { isIncremental, isDerived, helpers } = maintainerOf(model);
  const isCarried = await isCarriedOn(session, model, stored);
  const dropped = stored.columns.flatMap(({ name }) => (isCarried && !findNamed(columns, name) ? name : []));
  const why = `The stored table has ${dropped.join(", ")}, which the model no longer gives.`;
  const needs: Need[] = dropped.length > 0 ? [{ flag: "--allow-column-removal", why }] : [];
  if (session.ws.project.format !== "native" || !isIncremental || helpers || stored.kind !== "table")
    return { migration: { statements: [], obstacles: [] }, needs };
  const wanted = { table: stored.table, columns, clock: isDerived ? model.clock : undefined };
  const { writes, obstacles } = await schemaChange(compiledOf(session.ws), wanted, stored.columns, model);
  return { migration: { statements: isCarried ? await spelled(session, writes) : [], obstacles }, needs };
}

async function hasOtherCode(
  session: Session,
  model: Model,
  { table, kind }: Stored,
  { planned, isDownstream }: Circumstances,
): Promise<boolean> {
  const causes = planned ? reasonsOf(planned, true) : [];
  if (causes.some(({ cause }) => cause.kind === "code" || cause.kind === "foreign")) return true;
  if (model.body.kind !== "sql") return false;
  if (gathersHistory(model))
    return (await builtCodes(session, table)).join() !== (await codesOf(session, model)).join();
  // A view that moves is defined anew whatever its SQL, so only its outline tells.
  if (kind === "view" && planned?.movedFrom)
    return (await storedOutline(session, table))?.code !== (await portableCode(compiledOf(session.ws), model, "view"));
  // A table that is there, and is missing as a whole, was built in another way.
  return causes.some(
    ({ cause, windows }) => (cause.kind === "missing" && !windows) || (cause.kind === "basis" && !isDownstream),
  );
}

/** A run looks for stored rows that share a new key. Where it keeps all columns of the old one, there are none. */
async function riskOfKey(session: Session, model: Model, { table }: Stored): Promise<string | undefined> {
  const [key, before] = [keyOf(model), (await storedOutline(session, table))?.key];
  if (!key || session.allowed.discards(model) || before?.every((old) => key.some((name) => sameName(name, old))))
    return undefined;
  return `If stored rows share the unique_key ${key.join(", ")}, a run refuses without --discard-history ${model.name}. Only the target can tell.`;
}

async function riskOfHooks(session: Session, { hooks }: Model, { table }: Stored): Promise<string | undefined> {
  const history = hooks && (await historyIn(session, table));
  return history && `${history.rows}, and its new hooks can change those rows.`;
}

/** Of a model that rests on sources whose rows, as the project now cuts them, are not described. */
export async function riskOfSources(
  session: Session,
  node: Buildable,
  sources: readonly string[],
): Promise<string | undefined> {
  if (session.allowed.discards(node) || gathersHistory(node)) return undefined;
  const history = await historyIn(session, node.table);
  return (
    history &&
    `${history.rows}. With ${sources.join(", ")} as the project has it now, a run may refuse without --discard-history ${node.name}. Only the target can tell.`
  );
}

export interface Circumstances {
  /** Absent for a node that is inlined. */
  readonly planned: NodeResult | undefined;
  /** It rests on a change, which may move the columns that it reads. */
  readonly isDownstream: boolean;
}

type Found = Pick<ModelDiff, "status"> & Partial<ModelDiff>;

/** Undefined for an unchanged seed, and for a node that is inlined and has left no table. `session` has the consents that the dry run was given. */
export async function compared(
  session: Session,
  node: Buildable,
  circumstances: Circumstances,
): Promise<Found | undefined> {
  const [{ ws }, { planned }] = [session, circumstances];
  if (isEphemeral(node)) return (await isLeftBehind(session, node)) ? { status: "changed" } : undefined;
  if (!planned || planned.status === "failed" || planned.status === "skipped") return { status: "unknown" };
  const table = planned.movedFrom ?? node.table;
  const info = await infoOf(session, table);
  if (!info || session.allowed.adopts(node)) return { status: "new" };
  // Only running a script or a program tells its columns.
  if (isProgram(node)) return { status: "unknown" };
  const wanted = node.kind === "seed" ? await ws.columnsOf(node.name) : await loadedColumns(ws, node);
  const stored = { kind: info.kind, table, columns: asDeclared(compiledOf(ws), info.columns, wanted) };
  const columns = columnDiffs(stored.columns, wanted);
  if (node.kind === "seed")
    return (await isSeedEdited(session, node, columns)) ? { status: "changed", columns } : undefined;

  // Another tool's table keeps its own order of columns.
  const isAltered = node.body.kind === "sql" ? !isNoMigration(migrationOf(stored.columns, wanted)) : columns.length > 0;
  const outline = await storedOutline(session, table);
  const hasOtherHooks = outline !== undefined && outline.hooks !== hooksDigest(node);
  const isChanged =
    isAltered ||
    hasOtherHooks ||
    session.allowed.discards(node) ||
    (info.kind === "view") !== (maintainerOf(node).stores === "view") ||
    (await hasOtherCode(session, node, stored, circumstances));
  const moved = planned.movedFrom && {
    name: await formerAddress(session, node, table),
    kind: info.kind,
    from: table,
    to: node.table,
  };
  if (!isChanged) return { status: moved ? "renamed" : "unchanged", moved };
  const risks = [
    ws.described && (await isCarriedOn(session, node, stored)) && (await riskOfKey(session, node, stored)),
    hasOtherHooks && (await riskOfHooks(session, node, stored)),
  ];
  return {
    status: "changed",
    moved,
    columns,
    hasOtherHooks,
    risk: risks.filter(Boolean).join(" ") || undefined,
    ...(isAltered && (await alteration(session, node, stored, wanted))),
  };
}

/** Only its file counts. A table whose storage has changed is loaded again too, and may well have the same rows. */
async function isSeedEdited(session: Session, seed: Seed, columns: readonly ColumnDiff[]): Promise<boolean> {
  const record = await session.store.record(seedKey(seed.table));
  // dbt leaves no record of the seeds that it loaded, so only their columns tell.
  if (!record) return !takesItsName(session, seed) || columns.length > 0;
  return !(await codesOf(session, seed)).includes(record.document);
}

/** A table that was built before the roster was kept is at its address's default. */
async function formerAddress(session: Session, { name, renamedFrom = [] }: Model, table: TableName): Promise<string> {
  const isItsDefault = (former: { readonly name: string }): boolean =>
    tableKey(defaultTable(session.ws.project.target.schema, former.name)) === tableKey(table);
  return (await rosterOf(session)).get(tableKey(table))?.node ?? renamedFrom.find(isItsDefault)?.name ?? name;
}

/** A run drops the table of a model that has become ephemeral. */
async function isLeftBehind(session: Session, node: Buildable): Promise<boolean> {
  if (takesItsName(session, node) || !(await wasBuilt(session, node.table))) return false;
  return isOurs(session, (await ownersOf(session, [node.table])).get(tableKey(node.table)));
}
