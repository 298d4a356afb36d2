/** What the user has allowed a command to overwrite or to lose. */
import type { ProjectNode } from "../../core/model/project.js";
import { tableLabel } from "../../core/relation.js";
import { findNode, fits, nodeNamed } from "../../core/selectors.js";
import type { Workspace } from "../workspace.js";

export interface Consent {
  /** Nodes or tables that ingot did not build, and may take over. A `*` matches any part of a name. */
  readonly adopt?: readonly string[] | undefined;
  /** Models that may lose rows which no rebuild gives back. */
  readonly discardHistory?: readonly string[] | undefined;
  /** @internal Completes short names. */
  readonly scope?: string | undefined;
}

export interface Allowed {
  adopts(node: Pick<ProjectNode, "name">): boolean;
  discards(node: Pick<ProjectNode, "name">): boolean;
}

/** Whether the user means this table: with its schema, or without. */
export const namesTable = (typed: string, table: ProjectNode["table"]): boolean =>
  [tableLabel(table), table.name].some((label) => fits(typed.toLowerCase(), label.toLowerCase()));

/** A name that stands for nothing is the user's mistake. */
function nodesNamed({ project }: Workspace, typed: string, scope: string | undefined): ProjectNode[] {
  const exact = findNode(project, typed, scope);
  const matches = project.nodes.filter(
    ({ name, table }) => fits(typed.toLowerCase(), name.toLowerCase()) || namesTable(typed, table),
  );
  // A source and the model that is made of it often share a name, and `copy` writes the one where `run` writes the other.
  if (exact) return [exact, ...matches.filter(({ kind }) => kind === "source")];
  return matches.length > 0 ? matches : [nodeNamed(project, typed, scope)];
}

export function allowedBy(ws: Workspace, consent: Consent): Allowed {
  const { adopt = [], discardHistory = [], scope } = consent;
  const namesOf = (typed: readonly string[]): ReadonlySet<string> =>
    new Set(typed.flatMap((each) => nodesNamed(ws, each, scope)).map(({ name }) => name));
  const [adopted, discarded] = [namesOf(adopt), namesOf(discardHistory)];
  return { adopts: ({ name }) => adopted.has(name), discards: ({ name }) => discarded.has(name) };
}
