import { existsSync, statSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { nearestRoot } from "../../engine/commands/root.js";
import { run } from "../../engine/commands/run/run.js";
import { sessionStatements } from "../../engine/execute/spelling.js";
import type { Command } from "../command.js";
import { badArguments } from "../flags.js";
import { runResult } from "../render/run.js";
import { selecting, selectionOf, withFirstRows } from "../running.js";

export const command: Command<"run"> = async ({ args, flags, open, cwd, options }) => {
  const { window, sinceUpstream, dryRun } = flags;
  if ([window, sinceUpstream, flags.auto || undefined].filter(Boolean).length > 1) {
    throw badArguments("A window, --auto and --since-upstream exclude one another.", "Give one of them, or none.");
  }
  if (flags.showSql && !dryRun)
    throw badArguments("--show-sql needs --dry-run.", "Write ingot run --dry-run --show-sql.");
  const path = args.path === undefined ? undefined : resolve(cwd, args.path);
  const found = path !== undefined && existsSync(path) ? path : undefined;
  const isFile = found !== undefined && statSync(found).isFile();
  const start = found === undefined || flags.projectDir ? cwd : isFile ? dirname(found) : found;
  const root = flags.projectDir === undefined ? nearestRoot(start) : resolve(cwd, flags.projectDir);
  // What is no path is taken for a model's name.
  const named = found === undefined ? args.path : relative(root, found);
  const selection = selectionOf(flags, named ? [named] : []);
  const ws = await open(dryRun ? "read" : "write", { cwd: start, ...selecting(options, selection) });

  const statements = dryRun && (flags.showSql || window !== undefined || flags.verbose);
  const shown = { ...flags, statements, session: flags.showSql ? await sessionStatements(ws.project) : undefined };
  const result = await run(ws, {
    ...shown,
    ...selection,
    fullRefresh: flags.fullRefresh || flags.rebaseIncremental,
    landed: sinceUpstream,
  });
  return flags.showResults && !dryRun ? withFirstRows(ws, result, runResult(result, shown)) : runResult(result, shown);
};
