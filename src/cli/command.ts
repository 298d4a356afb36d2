/** What a file in `commands/` gets and gives. Each exports `command: Command<"its name">`. */
import type { Readable } from "node:stream";
import type { Diagnostic } from "../core/diagnostic.js";
import type { Report } from "../core/model/artifacts.js";
import type { WorkspaceOptions } from "../engine/commands/open.js";
import type { EngineEvent, Workspace } from "../engine/workspace.js";
import type { Values } from "./flags.js";
import type { everyCommand } from "./shared-flags.js";
import type { CommandName, commands } from "./table.js";

export type FlagsOf<Name extends CommandName> = Values<typeof everyCommand & (typeof commands)[Name]["flags"]>;
export type ArgsOf<Name extends CommandName> = Values<(typeof commands)[Name]["args"]>;

/** What every command may ask of the frame. */
export interface Services {
  /** Relative paths on the command line start here. Never use `process.cwd()` or `process.env`. */
  readonly cwd: string;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Aborted by Ctrl-C, by SIGTERM, and when the reader of stdout goes away. */
  readonly signal: AbortSignal;
  /** Set when stdout is a terminal. */
  readonly terminal: { readonly columns: number; readonly color: boolean } | undefined;
  /**
   * Opens the project with the command's flags. The frame closes it and reports its warnings.
   * For a second target, override `target`; `--database` then does not apply.
   */
  open(access: "read" | "write", overrides?: Partial<WorkspaceOptions>): Promise<Workspace>;
  /** What `open` reads the project with. */
  readonly options: Omit<WorkspaceOptions, "access">;
  /** Runs another command line in this one's place, on just the nodes with these ids. */
  delegate(argv: readonly string[], retried: readonly string[] | undefined): Promise<CommandResult>;
  /** Streams to stdout, waiting while the reader is behind. With `--json`, it must write the whole document. */
  write(chunk: string | Uint8Array): Promise<void>;
  stdin(): Readable;
  /** Progress, on stderr. A workspace's events arrive here by themselves. */
  emit(event: EngineEvent): void;
}

export interface Context<Name extends CommandName> extends Services {
  readonly args: ArgsOf<Name>;
  readonly flags: FlagsOf<Name>;
}

/** A command may throw an `IngotError` instead: exit 1 or 2 by its kind. */
export interface CommandResult {
  /** 0 when absent, or 1 if `diagnostics` holds an error. */
  readonly exitCode?: 0 | 1 | 2;
  /** Printed with `--json`. An object gains `diagnostics`, and a `status` of "ok" or "error" unless it has one. */
  readonly json?: object;
  /** Printed on stdout without `--json`. A final newline is added. */
  readonly text?: string;
  /** For the artifacts of a format that keeps them. */
  readonly report?: Report;
  /** Rendered on stderr, with the workspace's warnings. */
  readonly diagnostics?: readonly Diagnostic[];
}

export type Command<Name extends CommandName> = (context: Context<Name>) => Promise<CommandResult>;
