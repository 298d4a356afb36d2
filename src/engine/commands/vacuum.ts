import { Lake } from "../../backends/delta/lake.js";
import { outlineOf } from "../../backends/delta/outline.js";
import type { Outlined } from "../../backends/delta/retention.js";
import { carryOut, filesInUse, planVacuum, type Removal, type Retention } from "../../backends/delta/vacuum.js";
import { Snapshots } from "../../backends/delta-files/log.js";
import { cancelled } from "../../backends/embedded/errors.js";
import { type Diagnostic, IngotError, usageError } from "../../core/diagnostic.js";
import { isInS3 } from "../../core/location.js";
import { abilitiesOf } from "../../core/model/abilities.js";
import { type TableName, tableKey, tableLabel } from "../../core/relation.js";
import { sameName } from "../../core/types.js";
import { isOurs, ownersOf, takesItsName } from "../safety/ownership.js";
import type { Consent } from "../state/consent.js";
import { namesTable } from "../state/consent.js";
import { openSession, type Session } from "../state/session.js";
import type { Workspace } from "../workspace.js";

export interface VacuumedTable {
  readonly table: string;
  readonly files: number;
  readonly bytes: number;
}

/** The lake's tables that this project built, and those that the user names. */
async function ownTables(session: Session, adopt: readonly string[]): Promise<TableName[]> {
  const { ws, backend } = session;
  const tables = (await Promise.all((await backend.schemas()).map((schema) => backend.tables(schema)))).flat();
  const owners = await ownersOf(session, tables);
  const nodes = new Map(ws.project.nodes.map((node) => [tableKey(node.table), node]));
  const own = tables.filter((table) => {
    const node = nodes.get(tableKey(table));
    const isNamed = adopt.some((typed) => namesTable(typed, table) || (node && sameName(typed, node.name)));
    return isNamed || isOurs(session, owners.get(tableKey(table))) || (node && takesItsName(session, node));
  });
  const others = tables.filter((table) => !own.includes(table)).map(tableLabel);
  if (others.length > 0) {
    const message = `This project did not build ${others.join(", ")}. Such a table is left alone, unless --adopt names it.`;
    ws.emit({ kind: "note", message });
  }
  return own;
}

interface Job {
  readonly names: readonly TableName[];
  readonly lake: string;
  /** Delta tables that may need files of the lake. */
  readonly sources: readonly string[];
  readonly outlined?: Outlined;
  readonly options: Retention & { readonly dryRun: boolean };
}

/** A table that ingot cannot handle is left as it is, with a warning. */
async function vacuumOnDisk(ws: Pick<Workspace, "signal" | "warn">, job: Job): Promise<VacuumedTable[]> {
  const { names, sources, outlined, options } = job;
  const lake = new Lake(job.lake, new Snapshots());
  const inUse = await filesInUse([job.lake, ...sources.filter((path) => !isInS3(path))], options, outlined);
  const plans: (readonly [string, Removal])[] = [];
  for (const name of names) {
    if (ws.signal?.aborted) throw cancelled();
    try {
      const entry = await lake.find(name);
      if (entry?.kind === "table") plans.push([tableLabel(name), await planVacuum(entry.table, options, inUse)]);
    } catch (error) {
      if (!(error instanceof IngotError) || error.kind === "usage") throw error;
      for (const diagnostic of error.diagnostics) ws.warn(diagnostic);
    }
  }
  if (!options.dryRun) for (const [, removal] of plans) await carryOut(removal);
  return plans.map(([table, { paths, bytes }]) => ({ table, files: paths.length, bytes }));
}

/** Vacuums the project's tables on a delta target. */
export async function vacuum(
  ws: Workspace,
  options: Retention & Consent & { readonly dryRun: boolean },
): Promise<VacuumedTable[]> {
  const { target } = ws.project;
  if (!("path" in target)) {
    throw usageError({
      code: "wrong-target",
      message: `Only a delta target can be vacuumed, and ${target.name} is a ${target.type} target.`,
      help: abilitiesOf(target).isEmbedded ? "Choose a delta target with --target." : "Run VACUUM on the cluster.",
    });
  }
  // Opening the target takes its lock, so no run has files that wait for their commit.
  const names = await ownTables(await openSession(ws, {}), options.adopt ?? []);
  const sources = ws.project.nodes.flatMap((node) =>
    node.kind === "source" && node.files?.format === "delta" ? node.files.path : [],
  );
  const job = { names, lake: target.path, sources, options };
  if (!isInS3(target.path)) return vacuumOnDisk(ws, job);

  const outline = await outlineOf(ws.remote, [target.path, ...sources.filter(isInS3)]);
  const local = (location: string): string => (isInS3(location) ? outline.outlined(location) : location);
  const shown = (each: Diagnostic): Diagnostic => ({ ...each, message: outline.shown(each.message) });
  try {
    const warn: Workspace["warn"] = (diagnostic) => ws.warn(shown(diagnostic));
    const outlined = { ...job, lake: local(target.path), sources: sources.map(local), outlined: outline.outlined };
    const vacuumed = await vacuumOnDisk({ signal: ws.signal, warn }, outlined);
    await outline.apply();
    return vacuumed;
  } catch (error) {
    throw error instanceof IngotError ? new IngotError(error.diagnostics.map(shown), error.kind) : error;
  } finally {
    outline.close();
  }
}
