/** The rows of a seed's file, typed. */
import { digest } from "../../core/fingerprint.js";
import { outputsOf } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import { valuesOf } from "../../core/ir/values.js";
import type { Seed } from "../../core/model/project.js";
import type { Field } from "../../core/types.js";
import type { CompileContext } from "../context.js";
import { readSeedFile } from "./file.js";
import { loadSeed } from "./load.js";

export interface Loaded {
  /** For `ws.local()`. */
  readonly query: Query;
  /** Changes whenever the rows or their types can. */
  readonly digest: string;
}

// Each workspace reads its project anew, so a seed stands for its workspace too.
const loaded = new WeakMap<Seed, Promise<Loaded>>();

/** Once, so that the table gets the very rows whose types the models were compiled with. */
export function seedRows(ws: CompileContext, seed: Seed): Promise<Loaded> {
  const read = async (): Promise<Loaded> => {
    if (seed.inference === "dbt") {
      const { query, text } = await (await import("./dbt.js")).loadDbtSeed(ws, seed);
      return { query, digest: digest([text, outputsOf(query)]) };
    }
    const file = await readSeedFile(ws.project.root, seed);
    const query = await loadSeed(ws, seed, file);
    return { query, digest: digest([file.text, file.delimiter, outputsOf(query)]) };
  };
  const result = loaded.get(seed) ?? read();
  loaded.set(seed, result);
  return result;
}

export const seedColumns = async (ws: CompileContext, seed: Seed): Promise<readonly Field[]> =>
  outputsOf((await seedRows(ws, seed)).query);

export async function seedSize(
  ws: CompileContext,
  seed: Seed,
): Promise<{ readonly columns: readonly Field[]; readonly rows: number }> {
  const { query } = await seedRows(ws, seed);
  const { unplaced } = await (await ws.local()).fingerprint(query, { countOnly: true });
  return { columns: outputsOf(query), rows: unplaced.rows };
}

/** The rows as VALUES, which any backend can read. */
export async function seedQuery(ws: CompileContext, seed: Seed): Promise<Query> {
  const { columns, rows } = await (await ws.local()).rows((await seedRows(ws, seed)).query);
  return valuesOf(columns, rows);
}
