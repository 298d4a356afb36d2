import type { Step } from "../../../core/plan/plan.js";
import { writing } from "../../../core/plan/plan.js";
import { companionTable, tableKey } from "../../../core/relation.js";
import { keysOfTable, stateKey } from "../../../core/state/keys.js";
import { execute } from "../../execute/executor.js";
import { isOfTarget, isOurs, ownersOf } from "../../safety/ownership.js";
import { openSession, type Session } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import { type EnvironmentEntry, entryNamed, environmentName, listEnvironments, listing } from "./register.js";

/** What someone else has put in the schema stays, and with it the schema. */
async function clear(session: Session, schema: string): Promise<void> {
  const { ws, backend } = session;
  const tables = await backend.tables(schema);
  const owners = await ownersOf(session, tables);
  const ours = tables.filter(
    (table) => isOurs(session, owners.get(tableKey(table))) && isOfTarget(session, owners.get(tableKey(table))),
  );
  if (ours.length === tables.length) return backend.dropSchema(schema);
  await execute(session, writing(ours.map((table) => ({ kind: "drop", table }))));
  ws.warn({
    code: "not-ours",
    message: `The schema ${schema} stays, since this project did not build ${tables.flatMap((table) => (ours.includes(table) ? [] : table.name)).join(", ")}.`,
    help: "Drop it yourself if that is not wanted.",
  });
}

/** It stays listed until its tables are gone, so a drop that is cut short can be repeated. */
export async function dropEnvironment(ws: Workspace, name: string): Promise<EnvironmentEntry> {
  const [session, entries] = [await openSession(ws, {}), await listEnvironments(ws)];
  const entry = entryNamed(ws, entries, environmentName(name));
  const tables = [...entry.holdings.map(({ table }) => table), ...(entry.left ?? [])];
  const beside = new Set(tables.map((table) => companionTable(table, "").schema));
  const helpers = (await Promise.all(tables.map(session.helpersOf))).flat();
  for (const schema of new Set([...tables.map((table) => table.schema), ...beside])) await clear(session, schema);
  const keys = [...tables.flatMap(keysOfTable), ...helpers.map(stateKey)];
  session.store.prefetch(keys);
  await execute(session, [
    ...keys.map((key): Step => ({ kind: "forget", key })),
    listing(
      ws,
      entries.filter((each) => each !== entry),
    ),
  ]);
  return entry;
}
