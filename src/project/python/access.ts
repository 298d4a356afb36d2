/** What must be settled about Python code before it runs. */
import { failure, type Span } from "../../core/diagnostic.js";
import { abilitiesOf } from "../../core/model/abilities.js";
import type { ReadOptions } from "../../core/model/reader.js";
import type { Target } from "../../core/model/target.js";

/** Code reads its environment unseen, so a variable counts as read where a file names it. */
export function noteVariablesNamedIn({ file }: Span, { env, secrets }: ReadOptions): void {
  for (const name of new Set(file.text.match(/\w+/g))) secrets?.give(name, env[name]);
}

/** `what` works through statements of its own, such as "A Python model". */
export function needDatabase(target: Target, what: string, span: Span): void {
  if (abilitiesOf(target).isDatabase) return;
  throw failure({
    code: "unsupported-feature",
    message: `${what} works through DuckDB's own statements, and the target ${target.name} is no DuckDB database.`,
    help: "Build it on a duckdb target, and bring its table over with `ingot copy`. Or leave it out with --exclude.",
    span,
  });
}
