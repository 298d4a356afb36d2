import type { FileSet } from "../../core/relation.js";
import { printSample } from "../../dialects/duckdb/files.js";
import type { CompileContext } from "../context.js";
import type { Batch, Surveys } from "./surveys.js";

/** The names of the columns that DuckDB finds at the top of these files. */
export async function sampledNames(
  ws: CompileContext,
  surveys: Surveys,
  files: FileSet,
  batches: readonly Batch[],
): Promise<string[]> {
  const found = await surveys.ofEach("samples", files, batches, async (local) => {
    const sampled = await (await ws.local()).describe({ kind: "external", sql: printSample(local) });
    return sampled?.columns.map(({ name }) => name) ?? [];
  });
  return found.flat();
}
