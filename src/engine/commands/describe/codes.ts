/** Which tables of a description were built from the SQL that their models have now. */

import { defaultTable } from "../../../core/address.js";
import { portableCode, withFormerNames } from "../../../core/maintain/outline.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import type { Model } from "../../../core/model/project.js";
import { tableKey } from "../../../core/relation.js";
import { compiledOf, maintenance } from "../../execute/compiled.js";
import { codesOf, hasOutline } from "../../execute/outlines.js";
import { openSession } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import type { DescribedTable, Description } from "./description.js";
import { nameOf } from "./records.js";
import { unlessBroken } from "./tables.js";

/** For each of those tables: what the target's records would call that SQL, were they made on this machine. */
export async function presentCodes(
  ws: Workspace,
  { tables }: Description,
): Promise<[DescribedTable, readonly string[]][]> {
  const session = await openSession(ws, {});
  const models = ws.project.nodes.filter((node) => hasOutline(ws, node));
  const addressesOf = ({ name, renamedFrom = [] }: Model): string[] => [
    name,
    ...renamedFrom.map((former) => former.name),
  ];
  const byAddress = new Map(
    models.flatMap((model) => addressesOf(model).map((name) => [name.toLowerCase(), model] as const)),
  );
  // A table that was built before the roster was kept is at its address's default.
  const byTable = new Map([
    ...[...byAddress].map(([name, model]) => [tableKey(defaultTable(ws.project.target.schema, name)), model] as const),
    ...models.map((model) => [tableKey(model.table), model] as const),
  ]);

  async function codesFor(table: DescribedTable): Promise<readonly string[] | undefined> {
    const { entry, outline, inputs = [] } = table;
    const model = byAddress.get(entry?.node.toLowerCase() ?? "") ?? byTable.get(tableKey(nameOf(table)));
    if (!model || !outline) return undefined;
    // A run puts the records of a derived table into the new names of its inputs.
    const { stores, isDerived } = maintainerOf(model);
    const followed = stores === "table" && isDerived ? inputs : [];
    const formers = new Map(followed.map((input) => [byAddress.get(input.toLowerCase())?.name ?? input, input]));
    const code = await portableCode(
      ...withFormerNames(compiledOf(ws), model, formers),
      (await maintenance(ws, model)).method,
    );
    return code === outline.code ? codesOf(session, model) : undefined;
  }

  const found = await Promise.all(tables.map((table) => unlessBroken(session, codesFor(table))));
  return tables.flatMap((table, at) => (found[at] ? [[table, found[at]]] : []));
}
