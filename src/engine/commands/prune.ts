/** Lists the tables that the project built and no model owns, and drops them if asked. */

import { posix } from "node:path";
import { lastPart } from "../../core/address.js";
import { type Diagnostic, IngotError, usageError } from "../../core/diagnostic.js";
import { hasTemplates } from "../../core/model/strategy.js";
import { tableLabel } from "../../core/relation.js";
import { fits } from "../../core/selectors.js";
import { didYouMean } from "../../core/suggest.js";
import { sameName } from "../../core/types.js";
import { execute } from "../execute/executor.js";
import { historyIn } from "../safety/history.js";
import { type Orphan, orphansOf } from "../safety/orphans.js";
import { readRoster, storing, without } from "../safety/roster.js";
import { type Consent, namesTable } from "../state/consent.js";
import { openSession, type Session } from "../state/session.js";
import type { Workspace } from "../workspace.js";
import { dropping } from "./env/transfer.js";

export interface Pruned extends Orphan {
  readonly holdsHistory: boolean;
}

export interface PruneOptions extends Pick<Consent, "discardHistory"> {
  /** Drop them. */
  readonly yes?: boolean | undefined;
}

function refuseUnsuited({ project, environment }: Workspace): void {
  if (environment) {
    const help = `\`ingot env drop ${environment.name}\` drops an environment's tables.`;
    throw usageError({ code: "bad-arguments", message: "prune works on production, and not in an environment.", help });
  }
  if (!hasTemplates(project)) return;
  throw usageError({
    code: "wrong-format",
    message: `prune cannot tell which tables a ${project.format} project still needs: its templates name tables only as they run, and its variables can turn models off.`,
    help: "`ingot diff` lists the tables of removed models, with the statements that drop them.",
  });
}

/** SQL that does not parse may read any table. */
async function refuseUnparsed({ project, frontEnd }: Workspace): Promise<void> {
  const bodies = [
    ...project.nodes.flatMap((node) => (node.kind === "model" ? node.body : [])),
    ...project.checks.flatMap(({ rule }) => ("body" in rule ? rule.body : [])),
  ];
  const mistakes: Diagnostic[] = [];
  for (const { sql } of bodies.filter((body) => body.kind === "sql")) {
    await frontEnd.reads(sql, project).catch((error: unknown) => {
      if (!(error instanceof IngotError)) throw error;
      mistakes.push(...error.diagnostics);
    });
  }
  if (mistakes.length > 0) throw new IngotError(mistakes);
}

/** A slip in a model's first word makes its file a script, which is left out with only a warning. */
function leftOutFile({ project }: Workspace, { table, node }: Orphan): Diagnostic[] {
  const isItsFile = ({ code, span }: Diagnostic): boolean => {
    const stem = posix.parse(span?.file.path ?? "").name;
    const isNamed = node ? sameName(lastPart(node), stem) : table.name.toLowerCase().endsWith(stem.toLowerCase());
    return code === "not-a-query" && isNamed;
  };
  return project.warnings.filter(isItsFile).map(({ span }) => ({
    code: "unread-model",
    span,
    message: `This file is no query, and ${tableLabel(table)} may be its table.`,
    help: "Correct or remove the file. Nothing was dropped.",
  }));
}

const isNamedBy = (typed: string, { table, node }: Orphan): boolean =>
  namesTable(typed, table) || (node !== undefined && fits(typed.toLowerCase(), node.toLowerCase()));

function refuseUnknown(typed: readonly string[], orphans: readonly Orphan[]): void {
  const unknown = typed.find((name) => !name.includes("*") && !orphans.some((orphan) => isNamedBy(name, orphan)));
  if (unknown === undefined) return;
  const labels = orphans.map(({ table }) => tableLabel(table));
  throw usageError({
    code: "unknown-table",
    message: `--discard-history names ${unknown}, which is not among the tables to prune.`,
    help: `${didYouMean(unknown, labels)}\`ingot prune\` lists them.`,
  });
}

const keepsHistory = ({ table, node }: Orphan): Diagnostic => ({
  code: "loses-history",
  message: `${tableLabel(table)} holds history, and no rebuild gives those rows back.`,
  help: `If its model was renamed, give that \`renamed_from: ${node ?? table.name}\`. To let the rows go, pass --discard-history ${tableLabel(table)}. Nothing was dropped.`,
});

/** Its records go last, so a drop that is cut short can be repeated. */
async function drop(session: Session, orphans: readonly Orphan[]): Promise<void> {
  const { ws } = session;
  const roster = await readRoster(session);
  const tables = orphans.map(({ table }) => table);
  const listing = storing(ws, without(roster, tables));
  const all = orphans.flatMap(({ table, helpers }) => [table, ...helpers]);
  await execute(session, [...dropping(all), ...(roster.size > 0 ? [listing] : [])]);
}

/** With `yes`, it drops all that it gives, or refuses and drops nothing. */
export async function prune(ws: Workspace, { yes = false, discardHistory = [] }: PruneOptions = {}): Promise<Pruned[]> {
  refuseUnsuited(ws);
  await refuseUnparsed(ws);
  const session = await openSession(ws, { dryRun: !yes });
  const { orphans, stillRead } = await orphansOf(session);
  for (const { table } of stillRead) {
    const message = `${tableLabel(table)} has no model, but the project still reads it, so it stays.`;
    ws.warn({ code: "leftover-table", message, help: "Read something else, or declare the table as a source." });
  }
  const unread = orphans.flatMap((orphan) => leftOutFile(ws, orphan));
  if (unread.length > 0) throw new IngotError(unread);
  refuseUnknown(discardHistory, orphans);

  const pruned: Pruned[] = [];
  for (const orphan of orphans)
    pruned.push({ ...orphan, holdsHistory: (await historyIn(session, orphan.table)) !== undefined });
  if (!yes || pruned.length === 0) return pruned;
  const kept = pruned.filter((each) => each.holdsHistory && !discardHistory.some((name) => isNamedBy(name, each)));
  if (kept.length > 0) throw new IngotError(kept.map(keepsHistory));
  await drop(session, pruned);
  return pruned;
}
