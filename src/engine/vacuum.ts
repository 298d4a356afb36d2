import { Lake } from "../backends/delta/lake.js";
import { carryOut, planVacuum, type Removal, type Retention } from "../backends/delta/vacuum.js";
import { cancelled } from "../backends/duckdb/errors.js";
import { IngotError, usageError } from "../core/diagnostic.js";
import { tableLabel } from "../core/relation.js";
import type { Workspace } from "./contracts.js";

export interface VacuumedTable {
  readonly table: string;
  readonly files: number;
  readonly bytes: number;
}

/** Vacuums every table of a delta target. One that ingot cannot handle is left as it is, with a warning. */
export async function vacuum(
  ws: Workspace,
  options: Retention & { readonly dryRun: boolean },
): Promise<VacuumedTable[]> {
  const { target } = ws.project;
  if (target.type !== "delta") {
    throw usageError({
      code: "wrong-target",
      message: `Only a delta target can be vacuumed, and ${target.name} is a ${target.type} target.`,
      help: target.type === "spark" ? "Run VACUUM on the cluster." : "Choose a delta target with --target.",
    });
  }
  // Opening the target takes its lock, so no run has files that wait for their commit.
  const backend = await ws.backend();
  const lake = new Lake(target.path);
  const names = (await Promise.all((await backend.schemas()).map((schema) => backend.tables(schema)))).flat();
  const plans: (readonly [string, Removal])[] = [];
  for (const name of names) {
    if (ws.signal?.aborted) throw cancelled();
    try {
      const entry = await lake.find(name);
      if (entry?.kind === "table") plans.push([tableLabel(name), await planVacuum(entry.table, options)]);
    } catch (error) {
      if (!(error instanceof IngotError) || error.kind === "usage") throw error;
      for (const diagnostic of error.diagnostics) ws.warn(diagnostic);
    }
  }
  if (!options.dryRun) for (const [, removal] of plans) await carryOut(removal);
  return plans.map(([table, { paths, bytes }]) => ({ table, files: paths.length, bytes }));
}
