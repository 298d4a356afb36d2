/** The models whose tables are the only record of what their inputs once held. */
import { type Load, type LoadMethod, writesAnywhere } from "./load.js";
import type { Model, ProjectNode } from "./project.js";

export type Loaded = Model & { readonly strategy: Load };

const isLoad = (node: ProjectNode): node is Loaded => node.kind === "model" && node.strategy.kind === "load";

export const loadMethodOf = (node: ProjectNode | undefined): LoadMethod | undefined =>
  node && isLoad(node) ? node.strategy.method : undefined;

/** A script, or code in another language: only running it tells what it writes. */
export const isProgram = (node: ProjectNode): boolean => isLoad(node) && writesAnywhere(node.strategy);

/** A table of declared columns, a script or a program has none. */
export const hasQuery = (model: Model): boolean => loadMethodOf(model)?.kind !== "ddl" && !isProgram(model);

export const isSnapshot = (node: ProjectNode): boolean =>
  isLoad(node) && node.strategy.method.kind === "scd2" && node.strategy.method.convention === "dbt";

/** A native `merge` or `scd2` model, or a dbt snapshot. */
export const gathersHistory = (node: ProjectNode): node is Loaded =>
  isLoad(node) && (node.body.kind === "sql" || isSnapshot(node));
