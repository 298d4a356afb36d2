/** Runs one command: lends it workspaces and progress, then closes them and reports, whatever happened. */
import { text as readAll } from "node:stream/consumers";
import { Secrets } from "../core/secrets/secrets.js";
import type { WorkspaceOptions } from "../engine/commands/open.js";
import type { Workspace } from "../engine/workspace.js";
import type { CommandResult, FlagsOf, Services } from "./command.js";
import { idleFlags } from "./format-flags.js";
import { hasColor, type Io, isTerminal } from "./io.js";
import { loaders } from "./loaders.js";
import type { Output } from "./output.js";
import type { Invocation } from "./parse.js";
import { startProgress } from "./render/progress.js";
import { combine, report, resultOfError } from "./report.js";

function workspaceOptions({ name, flags, typed, dbtArgs }: Invocation, io: Io): Omit<WorkspaceOptions, "access"> {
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
    invocation: { command: name, typed, args: dbtArgs },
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

export async function execute(invocation: Invocation, io: Io, output: Output): Promise<number> {
  const signal = AbortSignal.any([output.readerLeft, ...(io.signal ? [io.signal] : [])]);
  const { debug, log_level: level } = invocation.dbtArgs;
  const progress = await startProgress(io, {
    quiet: invocation.flags.quiet || /^(warn|error|none)$/i.test(String(level)),
    verbose: invocation.flags.verbose || debug === true || level === "debug",
  });
  const secrets = new Secrets(io.env, invocation.flags.vars);
  const workspaces: Workspace[] = [];
  const services: Services = {
    cwd: io.cwd,
    env: io.env,
    signal,
    terminal: isTerminal(io.stdout, io.env)
      ? { columns: io.stdout.columns || 80, color: hasColor(io.stdout, io.env) }
      : undefined,
    async open(access, overrides = {}) {
      const { openWorkspace } = await import("../engine/commands/open.js");
      const workspace = await openWorkspace({
        ...workspaceOptions(invocation, io),
        ...(overrides.target !== undefined && { database: undefined }),
        signal,
        secrets,
        onEvent: progress.show,
        ...overrides,
        access,
      });
      workspaces.push(workspace);
      if (workspaces.length === 1)
        for (const idle of idleFlags(invocation, workspace.project.format)) workspace.warn(idle);
      return workspace;
    },
    write(chunk) {
      progress.clear();
      return output.write(chunk);
    },
    readStdin: () => readAll(io.stdin()),
    emit: progress.show,
  };

  let result: CommandResult;
  try {
    const { command } = await loaders[invocation.name]();
    // The parser read these values with the very specs from which the command's types are derived.
    result = await command({ ...services, args: invocation.args, flags: invocation.flags } as never);
  } catch (error) {
    // A reader that has seen enough is no failure.
    result = output.readerLeft.aborted ? {} : resultOfError(error, io, secrets);
  }
  for (const workspace of workspaces.toReversed()) {
    await workspace.close().catch((error: unknown) => {
      result = combine(result, resultOfError(error, io, secrets));
    });
  }
  progress.clear();
  const warnings = workspaces.flatMap((workspace) => workspace.warnings);
  const { json } = invocation.flags;
  return report(combine({ diagnostics: warnings, exitCode: 0 }, result), { io, output, json, secrets });
}
