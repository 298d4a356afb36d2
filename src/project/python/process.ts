/** Runs a file of the user's in the user's own Python. The other end of this is python/ingot_link.py. */
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { failure, type Span, warning } from "../../core/diagnostic.js";
import type { WorkContext } from "../../core/model/body.js";
import type { ReadOptions } from "../../core/model/reader.js";
import { spliced } from "../jinja/index.js";
import { shipped } from "../shipped.js";

export interface PythonJob {
  readonly name: string;
  /** The user's file. */
  readonly code: Span;
  /** In ingot's folder `python`. */
  readonly runner: string;
  /** For the runner, as JSON. */
  readonly request: object;
  readonly importPaths: readonly string[];
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** Python may open the database's file itself. It cannot ask for queries then. */
  readonly opensDatabase?: boolean;
}

interface Failed {
  readonly kind: "failed";
  readonly message: string;
  readonly advice: string | null;
  /** The module that could not be imported. */
  readonly missing: string | null;
  readonly traceback: string;
  readonly line: number | null;
  readonly python: string;
}

type Ending = Failed | { readonly kind: "done"; readonly rows: string | null };
type Message =
  | Ending
  | { readonly kind: "query"; readonly sql: string }
  | { readonly kind: "save"; readonly sql: string; readonly path: string }
  | { readonly kind: "unkept"; readonly what: string };

/** How long a cancelled process may take to end by itself, and one that has ended to hand over its output. */
const GRACE_MS = 2000;

function lineIn({ file }: Span, line: number | null): Span {
  const before = file.text.split("\n", (line ?? 1) - 1).reduce((sum, text) => sum + text.length + 1, 0);
  const start = before + Math.max(0, file.text.slice(before).search(/\S/));
  return { file, start, end: start };
}

function failureOf({ name, code }: PythonJob, { message, advice, missing, traceback, line, python }: Failed): Error {
  const install = `Install the package of ${missing} for ${python}, or name another Python with INGOT_PYTHON.`;
  return failure({
    code: missing ? "missing-python-package" : "python-failed",
    message: `${name} failed: ${message}${traceback && `\nTraceback (most recent call last):\n${traceback}`}`,
    help: advice ?? (missing ? install : "Correct the code, and run it again."),
    span: lineIn(code, line),
  });
}

async function start({ root, env }: ReadOptions, job: PythonJob): Promise<ChildProcessWithoutNullStreams> {
  const chosen = env.INGOT_PYTHON;
  const commands = chosen ? [/[\\/]/.test(chosen) ? resolve(root, chosen) : chosen] : ["python3", "python"];
  const settings = { cwd: job.cwd ?? root, env: { PYTHONIOENCODING: "utf-8", ...env, ...job.env } };
  for (const command of commands) {
    const child = spawn(command, ["-u", "-B", shipped(`python/${job.runner}`)], settings);
    if (await once(child, "spawn").catch(() => undefined)) return child;
  }
  throw failure({
    code: "no-python",
    message: `${job.name} is written in Python, and ${commands.join(" or ")} could not be started.`,
    help: "Install Python 3, or name the interpreter with INGOT_PYTHON.",
    span: lineIn(job.code, null),
  });
}

/** Answers the process until it ends. */
async function converse(
  child: ChildProcessWithoutNullStreams,
  job: PythonJob,
  context: WorkContext,
): Promise<Ending | undefined> {
  const answer = (value: unknown): boolean => child.stdin.write(`${JSON.stringify(value ?? null)}\n`);
  for await (const line of createInterface({ input: child.stdout })) {
    // A wrapper around the interpreter may print before the runner starts.
    if (!line.startsWith('{"kind"')) continue;
    const message: Message = JSON.parse(line);
    if (message.kind === "query") answer((await context.query(message.sql)).rows);
    else if (message.kind === "save") answer(await context.save(message.sql, message.path));
    else if (message.kind === "unkept") {
      const help = "Make it a model of its own, or create it in a hook.";
      const text = `${job.name} made ${message.what} in its session, which keeps only the tables of the target's own database.`;
      context.warn(warning({ code: "not-kept", message: text, help, span: lineIn(job.code, null) }));
    } else return message;
  }
  return undefined;
}

/** A query of the rows that the code gave, from files in `folder`. */
async function runIn(
  folder: string,
  options: ReadOptions,
  job: PythonJob,
  context: WorkContext,
): Promise<string | null> {
  const { signal } = context;
  signal?.throwIfAborted();
  const child = await start(options, job);
  const [exited, closed] = [once(child, "exit"), once(child, "close")];
  const stop = (): void => {
    child.kill();
    setTimeout(() => child.kill("SIGKILL"), GRACE_MS).unref();
  };
  // A process that the code has started may outlive it, and keep its streams open.
  const letGo = (): void => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.push(null);
      setImmediate(() => stream.destroy());
    }
  };
  child.once("exit", () => {
    const timer = setTimeout(letGo, GRACE_MS);
    child.once("close", () => clearTimeout(timer));
  });
  signal?.addEventListener("abort", stop);
  if (signal?.aborted) stop();
  createInterface({ input: child.stderr }).on("line", context.note);
  // One that has ended is reported below.
  child.stdin.on("error", () => {});
  const file = resolve(options.root, job.code.file.path);
  child.stdin.write(`${JSON.stringify({ ...job.request, file, folder, importPaths: job.importPaths })}\n`);
  try {
    const ending = await converse(child, job, context);
    child.stdout.resume();
    const [status, killedBy] = await exited;
    signal?.throwIfAborted();
    if (ending?.kind === "failed") throw failureOf(job, ending);
    if (ending) return ending.rows;
    throw failure({
      code: "python-failed",
      message: `Python ended with ${killedBy ?? `status ${status}`} before ${job.name} was done.`,
      help: "See what it printed. A process that is killed has often run out of memory.",
      span: lineIn(job.code, null),
    });
  } finally {
    signal?.removeEventListener("abort", stop);
    stop();
    await closed;
  }
}

let results = 0;

/** Gives a query of the rows that the code returned, if it returned any. They last as long as the transaction. */
export async function runPython(options: ReadOptions, job: PythonJob, context: WorkContext): Promise<Span | undefined> {
  if (context.isDryRun) return void context.note(`A run starts Python on ${job.code.file.path}`);
  const folder = await mkdtemp(join(tmpdir(), "ingot-"));
  try {
    const run = (): Promise<string | null> => runIn(folder, options, job, context);
    const rows = await (job.opensDatabase ? context.unlocked("exclusive", run) : run());
    if (rows === null) return undefined;
    const table = `temp.main._ingot_python_${++results}`;
    await context.query(`CREATE TEMP TABLE ${table} AS ${rows}`);
    return spliced(lineIn(job.code, null), [`SELECT * FROM ${table}`]);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
