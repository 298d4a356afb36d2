import { companionTable } from "../../core/relation.js";
import type { Workspace } from "../contracts.js";
import { type EnvironmentEntry, entryNamed, environmentName, listEnvironments, putEnvironments } from "./register.js";
import { keysUnder } from "./transfer.js";

/** It stays listed until its tables are gone, so a drop that is cut short can be repeated. */
export async function dropEnvironment(ws: Workspace, name: string): Promise<EnvironmentEntry> {
  const [backend, entries] = [await ws.backend(), await listEnvironments(ws)];
  const entry = entryNamed(ws, entries, environmentName(name));
  const tables = entry.holdings.map(({ table }) => table);
  for (const schema of new Set(tables.flatMap((table) => [table.schema, companionTable(table, "").schema])))
    await backend.dropSchema(schema);
  await backend.transaction(async (transaction) => {
    for (const key of tables.flatMap(keysUnder)) await transaction.putState(key, undefined);
    await putEnvironments(
      ws,
      transaction,
      entries.filter((each) => each !== entry),
    );
  });
  return entry;
}
