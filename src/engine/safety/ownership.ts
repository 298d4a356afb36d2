/** Touch only what you built: whose each table is. */

import type { Occupant, StoredRecord } from "../../backends/backend.js";
import type { Diagnostic } from "../../core/diagnostic.js";
import { storedAlike } from "../../core/held-types.js";
import { scan, selectAll } from "../../core/ir/build.js";
import { helpedBy } from "../../core/maintain/helpers.js";
import type { ProjectNode } from "../../core/model/project.js";
import { hasTemplates } from "../../core/model/strategy.js";
import { widens } from "../../core/plan/migration.js";
import { baseSchema, homeFor, isCompanion, type TableName, tableKey, tableLabel } from "../../core/relation.js";
import type { TableInfo } from "../../core/result.js";
import { contentTotal } from "../../core/state/content.js";
import { readDocument, writeDocument } from "../../core/state/document.js";
import { buildKeys, copyKey, keysOfTable, loadKey, ownerKey, renderedKey, seedKey } from "../../core/state/keys.js";
import { type Field, findNamed, sameName } from "../../core/types.js";
import type { Session } from "../state/session.js";

export type Owner =
  /** The name is free. */
  | { readonly kind: "nobody" }
  /** `project` is the declared name of the one that built it, and `home` is the schema of its target. */
  | { readonly kind: "ingot"; readonly project: string | undefined; readonly home: string }
  | { readonly kind: "stranger"; readonly of: Occupant["kind"] };

/** Says which project builds a table. It is stored before the table is. */
interface Claim {
  readonly project?: string | undefined;
  /** The schema of the target, where the table is in another. */
  readonly home?: string | undefined;
}

export const claimDocument = (
  { ws: { project } }: { readonly ws: Pick<Session["ws"], "project"> },
  table: TableName,
): string =>
  writeDocument({ project: project.declaredName, home: homeFor(table, project.target.schema) } satisfies Claim);

export async function claimOn({ store }: Session, table: TableName): Promise<Claim | undefined> {
  const record = await store.record(ownerKey(table));
  return record && readDocument<Claim>(record.document);
}

/** Those of the records that exist. */
export const recordsOf = async ({ store }: Session, keys: readonly string[]): Promise<StoredRecord[]> =>
  (await Promise.all(keys.map((key) => store.record(key)))).flatMap((record) => record ?? []);

/** Whether a model or a seed has left a record under this name. */
export async function wasBuilt(session: Session, table: TableName): Promise<boolean> {
  const keys = buildKeys.map((keyOf) => keyOf(table));
  return (await recordsOf(session, keys)).length > 0;
}

/** A dbt or Bruin model or seed takes its own name, as in that tool. */
export const takesItsName = ({ ws }: Session, { kind }: ProjectNode): boolean =>
  kind !== "source" && hasTemplates(ws.project);

/** What ingot made under a name, as far as it can say. */
interface Made extends TableInfo {
  readonly rows: number;
}

async function madeAt(session: Session, table: TableName, node: ProjectNode | undefined): Promise<Made | undefined> {
  const { ws, store } = session;
  const state = await store.recorded(table);
  if (state) return { ...state, rows: contentTotal(state.content).rows };
  // dbt leaves no record of the seeds that it loaded.
  if (node?.kind === "seed" && (takesItsName(session, node) || (await store.record(seedKey(table)))))
    return { kind: "table", ...(await (await import("../../compiler/seeds/rows.js")).seedSize(ws, node)) };
  // A load only adds to the rows that it finds.
  if (node && (await store.record(loadKey(table))))
    return { kind: "table", columns: await ws.columnsOf(node.name), rows: Infinity };
  return undefined;
}

/** It bears no mark, but has only our columns, and no more rows than ours had: someone made ours again, or wrote over its comment. */
async function isRemade(session: Session, table: TableName, node: ProjectNode | undefined): Promise<boolean> {
  const { backend } = session;
  // A template's table bears no mark, and a copy's record need not name its table.
  if (hasTemplates(session.ws.project) && node?.kind !== "seed" && node?.kind !== "source")
    return (await recordsOf(session, [ownerKey(table), renderedKey(table)])).length > 0;
  if ((await recordsOf(session, [copyKey(table)])).some((receipt) => !receipt.table)) return true;
  const made = await madeAt(session, table, node);
  const found = made && (await backend.describe(table));
  if (!made || found?.kind !== made.kind) return false;
  const isKnown = ({ name, type }: Field): boolean => {
    const own = findNamed(made.columns, name)?.type;
    return own !== undefined && (storedAlike(own, type) || widens(type, own));
  };
  if (!found.columns.every(isKnown)) return false;
  if (found.kind === "view" || made.rows === Infinity) return true;
  return (
    (await backend.fingerprint(selectAll(scan(table, found.columns)), { countOnly: true })).unplaced.rows <= made.rows
  );
}

/** The table that a helper belongs to. Any other is its own. */
function helped(table: TableName): TableName {
  const name = isCompanion(table) ? helpedBy(table) : undefined;
  return name === undefined ? table : { ...table, schema: table.schema.replace(/__ingot$/, ""), name };
}

/** By `tableKey`. An intact record vouches for its table, so a usual run asks the target nothing more. */
export async function ownersOf(session: Session, tables: readonly TableName[]): Promise<Map<string, Owner>> {
  const { ws, backend, store } = session;
  store.prefetch(tables.flatMap(keysOfTable));
  const vouched = await Promise.all(
    tables.map(async (table) =>
      (await recordsOf(session, keysOfTable(table))).some((each) => each.table && each.intact),
    ),
  );
  const doubtful = tables.filter((_, at) => !vouched[at]);
  const occupants = doubtful.length > 0 ? await backend.occupants(doubtful) : new Map<string, Occupant>();
  const nodes = new Map((occupants.size > 0 ? ws.project.nodes : []).map((node) => [tableKey(node.table), node]));

  async function ownerOf(table: TableName, isVouched: boolean | undefined): Promise<Owner> {
    const occupant = occupants.get(tableKey(table));
    if (!occupant && !isVouched) return { kind: "nobody" };
    // A dbt or Bruin project names no owner, and what it built is still not a native project's to replace.
    const isRendered = !hasTemplates(ws.project) && (await store.record(renderedKey(table)));
    if (isRendered && !(await claimOn(session, table))) return { kind: "stranger", of: occupant?.kind ?? "table" };
    if (occupant && !occupant.mark && !(await isRemade(session, table, nodes.get(tableKey(table)))))
      return { kind: "stranger", of: occupant.kind };
    const project = ((await claimOn(session, table)) ?? occupant?.mark)?.project || undefined;
    const { home = table.schema } = (await claimOn(session, helped(table))) ?? occupant?.mark ?? {};
    return { kind: "ingot", project, home: baseSchema(home) };
  }
  return new Map(
    await Promise.all(tables.map(async (table, at) => [tableKey(table), await ownerOf(table, vouched[at])] as const)),
  );
}

/** What a project with no declared name built is any project's. */
export const isOurs = ({ ws }: Session, owner: Owner | undefined): boolean =>
  owner?.kind === "ingot" && (owner.project === undefined || owner.project === ws.project.declaredName);

/** A model that chooses its schema has one table for all the targets in a database, and only one of them may write it. */
export const isOfTarget = ({ ws: { project } }: Session, owner: Owner | undefined): boolean =>
  project.format !== "native" || (owner?.kind === "ingot" && sameName(owner.home, baseSchema(project.target.schema)));

/** Of a table that is not this project's to write. */
export function whoBuilt(session: Session, owner: Owner): string {
  if (owner.kind !== "ingot") return "ingot did not build";
  if (!isOurs(session, owner)) return `the project ${owner.project} built`;
  return isOfTarget(session, owner) ? "a model built" : `a target with the schema ${owner.home} built`;
}

export function notOurs(
  session: Session,
  { kind, name, span }: ProjectNode,
  table: TableName,
  owner: Owner,
): Diagnostic {
  const what =
    owner.kind === "stranger" && owner.of !== "table" ? { view: "view", other: "folder" }[owner.of] : "table";
  const whose = whoBuilt(session, owner);
  const isShared = isOurs(session, owner) && !isOfTarget(session, owner);
  const apart = isShared ? "give each target its own schema, as in schema: {dev: marts_dev, prod: marts}" : undefined;
  const otherwise = kind === "source" ? "give the source another name on that target" : (apart ?? `rename the ${kind}`);
  return {
    code: "not-ours",
    span,
    model: name,
    message: `${name} would replace the ${what} ${tableLabel(table)} on target ${session.ws.project.target.name}, which ${whose}.`,
    help:
      what === "folder"
        ? `Move its files away, or ${otherwise}. Nothing was changed.`
        : `To keep it, ${otherwise}. To take it over, whatever becomes of its rows, pass --adopt ${name}. Nothing was changed.`,
  };
}
