/** The environments of a target, in one record of its state. */

import { usageError } from "../../../core/diagnostic.js";
import type { Step } from "../../../core/plan/plan.js";
import type { TableName } from "../../../core/relation.js";
import { readDocument, writeDocument } from "../../../core/state/document.js";
import { didYouMean } from "../../../core/suggest.js";
import type { Workspace } from "../../workspace.js";

export interface Holding {
  readonly node: string;
  readonly table: TableName;
  /** For a table that no run can compute again: a digest of production's rows when they were copied. */
  readonly base?: string | undefined;
  /** A run in the environment dropped its history, which production may still have. */
  readonly discarded?: boolean | undefined;
}

export interface EnvironmentEntry {
  readonly name: string;
  /** ISO times. */
  readonly created: string;
  readonly lastRun: string;
  readonly holdings: readonly Holding[];
  /** Tables that it held for nodes which have another name since. They go with the rest. */
  readonly left?: readonly TableName[] | undefined;
  /** Its tables are in production, and it has not been run since. Only its deletion is left to do. */
  readonly promoted?: boolean | undefined;
}

/** The name becomes part of a schema's, which Spark limits to letters, digits and underscores. */
export function environmentName(typed: string): string {
  if (/^[a-z0-9]+([_-][a-z0-9]+)*$/i.test(typed) && typed.length <= 60) return typed.toLowerCase().replaceAll("-", "_");
  throw usageError({
    code: "bad-environment",
    message: `"${typed}" cannot name an environment.`,
    help: "Use up to 60 letters and digits, with single hyphens or underscores between them, such as pr-12.",
  });
}

const keyOf = ({ project }: Workspace): string => `environments:${project.target.schema.toLowerCase()}`;

/** By name. */
export async function listEnvironments(ws: Workspace): Promise<readonly EnvironmentEntry[]> {
  const record = (await (await ws.backend()).readState([keyOf(ws)])).get(keyOf(ws));
  return record ? readDocument<{ readonly entries: EnvironmentEntry[] }>(record.document).entries : [];
}

/** The step that makes these the target's environments. */
export const listing = (ws: Workspace, entries: readonly EnvironmentEntry[]): Step => ({
  kind: "remember",
  key: keyOf(ws),
  document: writeDocument({ entries: entries.toSorted((a, b) => (a.name < b.name ? -1 : 1)) }),
});

export function entryNamed(
  { project }: Workspace,
  entries: readonly EnvironmentEntry[],
  name: string,
): EnvironmentEntry {
  const entry = entries.find((each) => each.name === name);
  if (entry) return entry;
  const names = entries.map((each) => each.name);
  throw usageError({
    code: "unknown-environment",
    message: `Target ${project.target.name} has no environment ${name}.`,
    help: `${didYouMean(name, names)}\`ingot run --env ${name}\` makes it, and \`ingot env list\` lists those that exist.`,
  });
}
