/** Touch only what you built: whose each table is. */
import type { Occupant, StoredRecord } from "../../backends/backend.js";
import type { Diagnostic } from "../../core/diagnostic.js";
import type { ProjectNode } from "../../core/model/project.js";
import { readDocument, writeDocument } from "../../core/plan/state.js";
import { type TableName, tableKey, tableLabel } from "../../core/relation.js";
import { type Field, findNamed } from "../../core/types.js";
import type { Session } from "../run/session.js";
import { buildKeys, copyKey, keysOfTable, ownerKey } from "../state/keys.js";

export type Owner =
  /** The name is free. */
  | { readonly kind: "nobody" }
  /** `project` is the declared name of the one that built it. */
  | { readonly kind: "ingot"; readonly project: string | undefined }
  | { readonly kind: "stranger"; readonly of: Occupant["kind"] };

/** Says which project builds a table. It is stored before the table is. */
interface Claim {
  readonly project?: string | undefined;
}

export const claimDocument = ({ ws }: Session): string =>
  writeDocument({ project: ws.project.declaredName } satisfies Claim);

export async function claimOn({ ledger }: Session, table: TableName): Promise<Claim | undefined> {
  const record = await ledger.record(ownerKey(table));
  return record && readDocument<Claim>(record.document);
}

const recordsOf = async ({ ledger }: Session, keys: readonly string[]): Promise<StoredRecord[]> =>
  (await Promise.all(keys.map((key) => ledger.record(key)))).flatMap((record) => record ?? []);

const sameNames = (a: readonly Field[], b: readonly Field[]): boolean =>
  a.length === b.length && a.every(({ name }) => findNamed(b, name));

/** A table of ours that someone made again with the same columns has only been edited by hand. It bears no mark. */
async function isRemade(session: Session, table: TableName, node: ProjectNode | undefined): Promise<boolean> {
  const { ws, backend, ledger } = session;
  // A template leaves no record but its claim, and a copy's record need not name its table.
  if (node?.kind === "model" && node.body.kind === "template") return Boolean(await claimOn(session, table));
  if ((await recordsOf(session, [copyKey(table)])).some((receipt) => !receipt.table)) return true;
  const built = await recordsOf(
    session,
    buildKeys.map((keyOf) => keyOf(table)),
  );
  const found = built.length > 0 ? await backend.describe(table) : undefined;
  if (!found) return false;
  const columns = (await ledger.recorded(table))?.columns ?? (node && (await ws.columnsOf(node.name).catch(() => [])));
  return sameNames(found.columns, columns ?? []);
}

/** By `tableKey`. An intact record vouches for its table, so a usual run asks the target nothing more. */
export async function ownersOf(session: Session, tables: readonly TableName[]): Promise<Map<string, Owner>> {
  const { ws, backend, ledger } = session;
  ledger.prefetch(tables.flatMap(keysOfTable));
  const vouched = await Promise.all(
    tables.map(async (table) =>
      (await recordsOf(session, keysOfTable(table))).some((each) => each.table && each.intact),
    ),
  );
  const doubtful = tables.filter((_, at) => !vouched[at]);
  const occupants = doubtful.length > 0 ? await backend.occupants(doubtful) : new Map<string, Occupant>();
  const nodes = new Map(ws.project.nodes.map((node) => [tableKey(node.table), node]));

  async function ownerOf(table: TableName, isVouched: boolean | undefined): Promise<Owner> {
    const occupant = occupants.get(tableKey(table));
    if (!occupant && !isVouched) return { kind: "nobody" };
    if (occupant && !occupant.mark && !(await isRemade(session, table, nodes.get(tableKey(table)))))
      return { kind: "stranger", of: occupant.kind };
    return { kind: "ingot", project: ((await claimOn(session, table)) ?? occupant?.mark)?.project || undefined };
  }
  return new Map(
    await Promise.all(tables.map(async (table, at) => [tableKey(table), await ownerOf(table, vouched[at])] as const)),
  );
}

/** What a project with no declared name built is any project's. */
export const isOurs = ({ ws }: Session, owner: Owner | undefined): boolean =>
  owner?.kind === "ingot" && (owner.project === undefined || owner.project === ws.project.declaredName);

export function notOurs({ ws }: Session, { kind, name, span, table }: ProjectNode, owner: Owner): Diagnostic {
  const what =
    owner.kind === "stranger" && owner.of !== "table" ? { view: "view", other: "folder" }[owner.of] : "table";
  const whose = owner.kind === "ingot" ? `the project ${owner.project} built` : "ingot did not build";
  const otherwise = kind === "source" ? "give the source another name on that target" : `rename the ${kind}`;
  return {
    code: "not-ours",
    span,
    model: name,
    message: `${name} would replace the ${what} ${tableLabel(table)} on target ${ws.project.target.name}, which ${whose}.`,
    help:
      what === "folder"
        ? `Move its files away, or ${otherwise}. Nothing was changed.`
        : `To keep it, ${otherwise}. To take it over and lose its rows, pass --adopt ${name}. Nothing was changed.`,
  };
}
