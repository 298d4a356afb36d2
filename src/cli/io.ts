import type { Readable, Writable } from "node:stream";

export type Stream = Writable & { readonly isTTY?: boolean; readonly columns?: number; readonly rows?: number };

/** All that the command line touches of its process, so that it can also run inside another. */
export interface Io {
  readonly cwd: string;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly stdin: () => Readable;
  readonly stdout: Stream;
  readonly stderr: Stream;
  /** Cancels the command, which rolls back. */
  readonly signal?: AbortSignal | undefined;
}

export const isTerminal = (stream: Stream, env: Io["env"]): boolean => stream.isTTY === true && env.TERM !== "dumb";
export const hasColor = (stream: Stream, env: Io["env"]): boolean => isTerminal(stream, env) && !env.NO_COLOR;
