/** Runs one command: lends it workspaces and progress, then closes them and reports, whatever happened. */

import { isError } from "../core/diagnostic.js";
import { Secrets } from "../core/secrets/secrets.js";
import type { WorkspaceOptions } from "../engine/commands/open.js";
import type { EngineEvent, Workspace } from "../engine/workspace.js";
import type { CommandResult, FlagsOf, Services } from "./command.js";
import { flagWarnings } from "./format-flags.js";
import { hasColor, type Io, isTerminal } from "./io.js";
import { loaders } from "./loaders.js";
import type { Output } from "./output.js";
import { type Invocation, parse } from "./parse.js";
import { startProgress } from "./render/progress.js";
import { printableLines } from "./render/text.js";
import { combine, report, resultOfError } from "./report.js";

function workspaceOptions(
  { name, flags, typed, dbtArgs }: Invocation,
  io: Io,
  retried?: readonly string[],
): Omit<WorkspaceOptions, "access"> {
  const own: Partial<FlagsOf<"run"> & FlagsOf<"build"> & FlagsOf<"query">> = flags;
  return {
    cwd: io.cwd,
    env: io.env,
    holder: `ingot ${name}`,
    projectDir: flags.projectDir,
    target: flags.target,
    database: flags.database,
    vars: [...flags.vars],
    environment: flags.env,
    mayBeNew: own.dryRun || undefined,
    profilesDir: flags.profilesDir,
    lockTimeoutSeconds: flags.lockTimeout,
    invocation: { command: name, typed, args: dbtArgs, retried },
    failFast: "fail_fast" in dbtArgs ? flags.failFast : undefined,
    variant: flags.variant,
    sensorMode: own.sensorMode,
    asOf: own.asOf,
    fullRefresh: own.fullRefresh === true || own.rebaseIncremental === true,
    window: own.window ?? own.period,
    interval: own.interval,
    applyIntervalModifiers: own.applyIntervalModifiers,
  };
}

/** As in dbt, `--quiet` leaves what a template prints, and takes what it logs. */
function voiceOf({ flags, dbtArgs }: Invocation): Record<"quiet" | "verbose" | "print" | "info" | "debug", boolean> {
  const level = String(dbtArgs.log_level).toLowerCase();
  const quiet = flags.quiet || ["warn", "error", "none"].includes(level);
  const debug = !quiet && (dbtArgs.debug === true || level === "debug");
  return { quiet, verbose: flags.verbose || debug, print: dbtArgs.print !== false, info: !quiet, debug };
}

/** They work node by node, but too briefly for progress to be of use. */
const printsOnly = ["compile", "show"];

const recordsResults = ["build", "run", "seed", "snapshot", "test"];

export async function execute(invocation: Invocation, io: Io, output: Output): Promise<number> {
  const signal = AbortSignal.any([output.readerLeft, ...(io.signal ? [io.signal] : [])]);
  const voice = voiceOf(invocation);
  const progress = await startProgress(io, voice);
  const secrets = new Secrets(io.env, invocation.flags.vars);
  const workspaces: Workspace[] = [];

  function show(event: EngineEvent, command: string): void {
    if (event.kind !== "said") {
      if (!printsOnly.includes(command)) progress.show(event);
    } else if (voice[event.level]) {
      progress.clear();
      // What a macro says is the result of run-operation, and beside the result of any other command.
      const stream = command === "run-operation" && !invocation.flags.json ? io.stdout : io.stderr;
      stream.write(`${stream.isTTY ? printableLines(event.message) : event.message}\n`);
    }
  }

  function recorded({ report: ended, ...result }: CommandResult): CommandResult {
    try {
      const hasCulprit = ended?.endings?.some(({ status }) => status === "failed" || status === "error");
      const fault = hasCulprit ? undefined : result.diagnostics?.find(isError)?.message;
      if (ended) workspaces[0]?.project.artifacts?.write({ ...ended, fault });
      return result;
    } catch (error) {
      return combine(result, resultOfError(error, io, secrets));
    }
  }

  async function perform(asked: Invocation, retried?: readonly string[]): Promise<CommandResult> {
    const emit = (event: EngineEvent): void => show(event, asked.name);
    const options = { ...workspaceOptions(asked, io, retried), signal, secrets, onEvent: emit };
    const services: Services = {
      ...{ cwd: io.cwd, env: io.env, signal, options, emit },
      terminal: isTerminal(io.stdout, io.env)
        ? { columns: io.stdout.columns || 80, color: hasColor(io.stdout, io.env) }
        : undefined,
      async open(access, overrides = {}) {
        const { openWorkspace } = await import("../engine/commands/open.js");
        const workspace = await openWorkspace({
          ...options,
          ...(overrides.target !== undefined && { database: undefined }),
          ...overrides,
          access,
        });
        workspaces.push(workspace);
        if (workspaces.length === 1) for (const each of flagWarnings(asked, workspace.project)) workspace.warn(each);
        return workspace;
      },
      delegate(argv, ids) {
        const other = parse(argv, io.stdout.columns, io.env);
        return other.kind === "command" ? perform(other, ids) : Promise.resolve({ text: other.text });
      },
      write(chunk) {
        progress.clear();
        return output.write(chunk);
      },
      stdin: io.stdin,
    };
    const { command } = await loaders[asked.name]();
    // The parser read these values with the very specs from which the command's types are derived.
    const done = await command({ ...services, args: asked.args, flags: asked.flags } as never).catch((error) => {
      // A reader that has seen enough is no failure.
      if (output.readerLeft.aborted) return {};
      const shown = workspaces.reduce((sofar: unknown, { remote }) => remote.shown(sofar), error);
      const failed = resultOfError(shown, io, secrets);
      // The results of the command before must not pass for this one's.
      const isRecorded = recordsResults.includes(asked.name) && !asked.flags.dryRun && failed.exitCode === 1;
      return isRecorded ? { ...failed, report: { endings: [] } } : failed;
    });
    return recorded(done);
  }

  let result = await perform(invocation).catch((error: unknown) => resultOfError(error, io, secrets));
  for (const workspace of workspaces.toReversed()) {
    await workspace.close().catch((error: unknown) => {
      const json = result.json && "status" in result.json && { json: { ...result.json, status: "error" } };
      result = combine(result, { ...resultOfError(error, io, secrets), ...json });
    });
  }
  progress.clear();
  const warnings = workspaces.flatMap((workspace) => workspace.warnings);
  const { json } = invocation.flags;
  return report(combine({ diagnostics: warnings, exitCode: 0 }, result), { io, output, json, secrets });
}
