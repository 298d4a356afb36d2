/** What stands under a name, and whether ingot made it. */
import PQueue from "p-queue";
import { type TableName, tableKey } from "../../core/relation.js";
import { sameName } from "../../core/types.js";
import { markIn } from "../../dialects/spark/mark.js";
import type { Shape } from "../../dialects/spark/statements.js";
import type { Occupant } from "../backend.js";
import { describeTable, detailOf, listTables } from "./catalog.js";
import { commitsOf, definesTable, sealedCommit, viewSeal } from "./history.js";
import { LOOKUPS_AT_ONCE, type Runner } from "./pool.js";
import type { Seals } from "./seals.js";
import type { StateStore } from "./state.js";

/** It may have been written since the seal was taken, but not dropped or defined anew. */
async function isSameObject(runner: Runner, table: TableName, shape: Shape, seal: string): Promise<boolean> {
  if (shape.definition !== undefined) return seal === viewSeal(shape.definition);
  const sealed = sealedCommit(seal);
  if (!sealed || !shape.isDelta) return false;
  const since = (await commitsOf(runner, table)).filter(({ version }) => version >= sealed.version);
  const oldest = since.at(-1);
  if (!oldest || since.some((commit) => commit.version > sealed.version && definesTable(commit))) return false;
  if (oldest.timestamp === sealed.timestamp) return true;
  // The commit has left the log, or has a later time because the log was copied.
  return oldest.timestamp > sealed.timestamp && (await detailOf(runner, table, "createdAt")) <= sealed.timestamp;
}

/** One listing for each schema rules out the names that are free. */
async function mayExist(runner: Runner, tables: readonly TableName[]): Promise<TableName[]> {
  const listings = new Map<string, string[]>();
  for (const { catalog, schema } of tables)
    if (catalog === undefined && !listings.has(schema)) listings.set(schema, (await listTables(runner, schema)) ?? []);
  return tables.filter(
    ({ catalog, schema, name }) => catalog !== undefined || listings.get(schema)?.some((each) => sameName(each, name)),
  );
}

interface Place {
  readonly runner: Runner;
  readonly state: StateStore;
  readonly seals: Seals;
}

async function recordedMark({ runner, state }: Place, table: TableName, shape: Shape): Promise<Occupant["mark"]> {
  for (const seal of await state.sealsOf(table))
    if (await isSameObject(runner, table, shape, seal)) return { project: undefined };
  return undefined;
}

export async function occupantOf(place: Place, table: TableName): Promise<Occupant | undefined> {
  const shape = await describeTable(place.runner, table);
  if (!shape) return undefined;
  if (shape.isDelta) await place.seals.watch(table);
  return { kind: shape.kind, mark: markIn(shape.properties, table) ?? (await recordedMark(place, table, shape)) };
}

export async function occupantsOf(place: Place, tables: readonly TableName[]): Promise<Map<string, Occupant>> {
  const lookups = (await mayExist(place.runner, tables)).map((table) => async (): Promise<[string, Occupant][]> => {
    const occupant = await occupantOf(place, table);
    return occupant ? [[tableKey(table), occupant]] : [];
  });
  return new Map((await new PQueue({ concurrency: LOOKUPS_AT_ONCE }).addAll(lookups)).flat());
}
