/** The storage version of a database file, which decides the oldest DuckDB that opens it, and the types that it can hold. */
import { failure, IngotError } from "../../core/diagnostic.js";
import type { DuckDbTarget } from "../../core/model/target.js";
import { quoteText } from "../../core/quote.js";
import { connect, openInstance } from "../../dialects/duckdb/connect.js";

const SETTING = "storage_compatibility_version";
const OF_NEW_FILES = "v1.5.0";

/** The code of a failure that goes away when the file is next opened. */
export const OUTGROWN_STORAGE = "outgrown-storage";

const settingOf = ({ settings = {} }: DuckDbTarget, name: string): string | undefined =>
  Object.entries(settings).find(([key]) => key.toLowerCase() === name)?.[1];

/** The settings that DuckDB fixes in a file as it creates it. */
export function creationSettings(target: DuckDbTarget): Record<string, string> {
  const blockSize = settingOf(target, "default_block_size");
  return { [SETTING]: settingOf(target, SETTING) ?? OF_NEW_FILES, ...(blockSize && { default_block_size: blockSize }) };
}

/** DuckDB's refusal of a type or a statement that needs a newer storage version. */
const tooOld = /not supported in storage versions prior to|only supported for storage versions/;

/**
 * What to tell of a statement that failed in `catalog`, whose storage version `versionOf` gives. Raising that cannot
 * be undone, so it is done only where the target asks for the newest, or where the version is just ingot's default.
 */
export async function withStorageAdvice(
  error: unknown,
  target: DuckDbTarget,
  file: { readonly catalog: string; versionOf(): Promise<string> },
): Promise<unknown> {
  const [cause] = error instanceof IngotError ? error.diagnostics : [];
  if (!cause || !tooOld.test(cause.message)) return error;
  const [, database = file.catalog] = /\(database "(.*)" is using/.exec(cause.message) ?? [];
  if (database !== file.catalog) return error;
  const asked = settingOf(target, SETTING);
  const mayRaise = asked === undefined ? (await file.versionOf()).startsWith(OF_NEW_FILES) : !/^v?[01]\./.test(asked);
  if (mayRaise)
    return failure({
      ...cause,
      code: OUTGROWN_STORAGE,
      help: "ingot now raises the file's storage version. Run again.",
    });
  return failure({
    ...cause,
    code: "old-storage",
    help: `Set \`${SETTING}: v2.0.0\` in the settings of target ${target.name}, after which only DuckDB 2.0 opens the file. Or do without: a tuple (a, b) can be the struct {'a': a, 'b': b}.`,
  });
}

/** Rewrites the header and the catalog, and no rows. This process must not have the file open. */
export async function raiseStorageVersion(path: string): Promise<void> {
  const instance = await openInstance(":memory:");
  const connection = await connect(instance);
  try {
    // Only ATTACH takes a new version, and only a checkpoint that has a change to write stores it.
    await connection.run(
      `ATTACH ${quoteText(path)} AS raised (STORAGE_VERSION 'latest');
       BEGIN; CREATE SCHEMA raised._ingot_raising; DROP SCHEMA raised._ingot_raising; COMMIT; CHECKPOINT raised`,
    );
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}
