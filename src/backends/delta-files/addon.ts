/** The optional Rust addon in `native/`. */
import { createRequire } from "node:module";
import { join } from "node:path";
import { failure, IngotError } from "../../core/diagnostic.js";

/** Folders are absolute. Every failure, a panic too, rejects the promise. */
export interface Addon {
  /** JSON: the version, protocol, metadata and active files. */
  snapshot(folder: string, version?: number): Promise<string>;
  /** One commit, an action a line; null if the log does not hold it. */
  actions(folder: string, version: number): Promise<string | null>;
  /** For each deletion vector, given as JSON, the blocks of 32 rows where it hides any, with a bit for each row. */
  deletedRows(folder: string, vectors: readonly string[]): Promise<[block: number, mask: number][][]>;
  /** Writes exactly this version. False if another writer has it. */
  commit(folder: string, version: number, actions: string): Promise<boolean>;
  checkpoint(folder: string): Promise<void>;
  /** The files that no version of the last `retainHours` needs. The default is the table's own retention. */
  expiredFiles(folder: string, retainHours: number | undefined, force: boolean): Promise<string[]>;
  trimLog(folder: string): Promise<void>;
}

const require = createRequire(import.meta.url);
let loaded: Addon | undefined;

export function loadAddon(): Addon {
  if (loaded) return loaded;
  const script = require.resolve("#build-native");
  try {
    loaded = require(process.env.INGOT_DELTA_ADDON || join(script, "../../native/delta.node")) as Addon;
    return loaded;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw failure({
      code: "addon-missing",
      message: `Delta tables need ingot's native addon, which ${code === "MODULE_NOT_FOUND" ? "is not built" : `does not load: ${message}`}.`,
      help: `Install Rust (https://rustup.rs), then run: node "${script}"`,
    });
  }
}

/** Calls the addon about one table, and reports a failure as that table's. */
export async function withAddon<T>(folder: string, call: (addon: Addon) => Promise<T>): Promise<T> {
  try {
    return await call(loadAddon());
  } catch (error) {
    if (error instanceof IngotError) throw error;
    throw failure({
      code: "delta-failed",
      message: `The Delta table at ${folder} cannot be used: ${(error as Error).message.split("\n", 1)[0]}`,
      help: "Check that the folder is a whole Delta table, that you may read and write it, and that the disk has room.",
    });
  }
}
