/** The artifacts of an earlier command, of dbt's or of ingot's. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { usageError } from "../../core/diagnostic.js";
import type { ReadOptions } from "../../core/model/reader.js";
import { readText, shownPath } from "../files.js";
import type { JsonObject } from "./fields.js";
import type { Flags } from "./flags.js";

export function readArtifact<T>({ root }: ReadOptions, folder: string, name: string, shape: z.ZodType<T>): T {
  const path = shownPath(root, join(folder, name));
  const refusal = (problem: string): Error =>
    usageError({
      code: "bad-state",
      message: `${path} ${problem}.`,
      help: `Name the folder that holds the ${name} of an earlier command with --state. The path starts at the project.`,
    });
  if (!existsSync(join(folder, name))) throw refusal("does not exist");
  const { text } = readText({ root }, path).file;
  try {
    return shape.parse(JSON.parse(text));
  } catch {
    throw refusal(`is not one of dbt's ${name} files`);
  }
}

const manifest = z.looseObject({ nodes: z.record(z.string(), z.unknown()) });

export const savedManifest = (options: ReadOptions, folder: string): JsonObject =>
  readArtifact(options, folder, "manifest.json", manifest) as JsonObject;

export const runResults = z.object({
  args: z.record(z.string(), z.unknown()).default({}),
  results: z.array(z.object({ unique_id: z.string(), status: z.string() })),
});

export interface LastRun {
  /** By dbt's names. `which` is the command. */
  readonly args: Readonly<Record<string, unknown>>;
  /** The ids of what failed or was skipped. Undefined if the command stopped before any result. */
  readonly unfinished: readonly string[] | undefined;
}

export function lastRun(options: ReadOptions, flags: Flags): LastRun {
  const { args, results } = readArtifact(options, flags.state ?? flags.targetPath, "run_results.json", runResults);
  const again = ["error", "fail", "skipped", "runtime error", "partial success", flags.isOn("warn_error") && "warn"];
  if (results.every(({ unique_id }) => unique_id.startsWith("operation."))) return { args, unfinished: undefined };
  return { args, unfinished: results.filter(({ status }) => again.includes(status)).map(({ unique_id }) => unique_id) };
}
