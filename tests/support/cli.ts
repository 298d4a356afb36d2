/** Drives ingot as its users do: folders of files, command lines, and DuckDB on its own to judge the result. */
import { type ChildProcess, spawn } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { Readable, Writable } from "node:stream";
import { fileURLToPath } from "node:url";
import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll } from "vitest";
import { main } from "../../src/cli/main.js";

export const repoRoot = fileURLToPath(new URL("../..", import.meta.url));

const temporary: string[] = [];
const children = new Set<ChildProcess>();

// Registered in each test file that imports this one, before its own hooks, so it runs after them.
afterAll(() => {
  for (const child of children) child.kill("SIGKILL");
  for (const folder of temporary) rmSync(folder, { recursive: true, force: true });
});

function tempFolder(parent: string): string {
  mkdirSync(parent, { recursive: true });
  const folder = realpathSync(mkdtempSync(join(parent, "ingot-test-")));
  temporary.push(folder);
  return folder;
}

export function writeFiles(dir: string, files: Record<string, string | Uint8Array>): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
}

export const editFile = (dir: string, path: string, change: (text: string) => string): void =>
  writeFiles(dir, { [path]: change(readFileSync(join(dir, path), "utf8")) });

/** A new folder with these files, removed when the test file ends. */
export function tempProject(files: Record<string, string | Uint8Array> = {}): string {
  const dir = tempFolder(tmpdir());
  writeFiles(dir, files);
  return dir;
}

/** A copy of `examples/<name>` without anything built, from which `../../node_modules` still resolves. */
export function copyExample(name: string): string {
  const root = tempFolder(tmpdir());
  const [from, to] = [join(repoRoot, "examples", name), join(root, "examples", name)];
  const built = ["data", "lake", "target", ".ingot"].map((folder) => join(from, folder));
  cpSync(from, to, { recursive: true, filter: (path) => !built.includes(path) && !basename(path).includes(".duckdb") });
  symlinkSync(join(repoRoot, "node_modules"), join(root, "node_modules"), "junction");
  return to;
}

export interface Ran {
  /** Null when a signal ended the process. */
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
  /** Stdout as it was written, for binary formats. */
  readonly bytes: Buffer;
  /** Stdout, parsed. Reading it fails unless stdout is exactly one JSON document. */
  // biome-ignore lint/suspicious/noExplicitAny: tests reach into the document freely
  readonly json: any;
}

export interface RunOptions {
  /** Added to this process's environment. */
  readonly env?: Record<string, string | undefined>;
  readonly stdin?: string;
  readonly signal?: AbortSignal;
}

function ran(code: number | null, out: Buffer[], err: Buffer[]): Ran {
  const bytes = Buffer.concat(out);
  const result = { code, stdout: bytes.toString(), stderr: Buffer.concat(err).toString() };
  return Object.defineProperties(result, {
    bytes: { value: bytes },
    json: { get: () => JSON.parse(result.stdout) },
  }) as Ran;
}

const collecting = (chunks: Buffer[]): Writable =>
  new Writable({
    write(chunk, _encoding, done) {
      chunks.push(Buffer.from(chunk));
      done();
    },
  });

export async function ingotWith(options: RunOptions, dir: string, ...args: string[]): Promise<Ran> {
  const [out, err]: [Buffer[], Buffer[]] = [[], []];
  const code = await main(args, {
    cwd: dir,
    env: { ...process.env, ...options.env },
    stdin: () => Readable.from([options.stdin ?? ""]),
    stdout: collecting(out),
    stderr: collecting(err),
    signal: options.signal,
  });
  return ran(code, out, err);
}

/** Runs a command line in this process, with `dir` as the working folder. */
export const ingot = (dir: string, ...args: string[]): Promise<Ran> => ingotWith({}, dir, ...args);

/** The same, for steps that must succeed: any other exit code fails the test with what was printed. */
export async function ingotOk(dir: string, ...args: string[]): Promise<Ran> {
  const result = await ingot(dir, ...args);
  if (result.code === 0) return result;
  throw new Error(`ingot ${args.join(" ")} exited ${result.code}\n${result.stderr}${result.stdout}`);
}

async function bundle(): Promise<string> {
  const { bundleCommand } = await import("../../scripts/bundle.mjs");
  // Laid out like the package, since the program finds its own files relative to dist/.
  const root = tempFolder(join(repoRoot, "node_modules", ".cache"));
  for (const entry of ["package.json", "native", "python", "docs", "schemas", "scripts"]) {
    if (existsSync(join(repoRoot, entry))) symlinkSync(join(repoRoot, entry), join(root, entry));
  }
  return bundleCommand(join(root, "dist"));
}

let bundled: Promise<string> | undefined;

/** The path of a private build of the command, made once for the test file. */
export function ingotBin(): Promise<string> {
  bundled ??= bundle();
  return bundled;
}

export interface Spawned {
  readonly child: ChildProcess;
  readonly done: Promise<Ran>;
  /** Resolves once stdout or stderr holds this text, and rejects if the process ends first. */
  waitFor(text: string): Promise<void>;
}

/** Starts a real process, for signals, locks, pipes and time zones. */
export async function spawnIngot(dir: string, args: readonly string[], options: RunOptions = {}): Promise<Spawned> {
  const env = { ...process.env, ...options.env };
  const child = spawn(process.execPath, [await ingotBin(), ...args], { cwd: dir, env });
  children.add(child);
  const [out, err]: [Buffer[], Buffer[]] = [[], []];
  child.stdout.on("data", (chunk) => out.push(chunk));
  child.stderr.on("data", (chunk) => err.push(chunk));
  child.stdin.on("error", () => {}).end(options.stdin ?? "");
  const done = new Promise<Ran>((finish, fail) => {
    child.on("error", fail).on("close", (code) => {
      children.delete(child);
      finish(ran(code, out, err));
    });
  });
  const waitFor = (text: string): Promise<void> =>
    new Promise((seen, fail) => {
      const look = (): void => {
        if (Buffer.concat(out).includes(text) || Buffer.concat(err).includes(text)) seen();
      };
      child.stdout.on("data", look);
      child.stderr.on("data", look);
      look();
      done.then((result) => fail(new Error(`ingot ended without printing "${text}"\n${result.stderr}`)), fail);
    });
  return { child, done, waitFor };
}

export type Row = Record<string, unknown>;

/**
 * Runs statements in plain DuckDB, in UTC, and gives the last one's rows as JSON: BIGINT, DECIMAL and times are strings.
 * The file is closed afterwards. `:memory:` needs none.
 */
export async function duck(databasePath: string, sql: string): Promise<Row[]> {
  const instance = await DuckDBInstance.create(databasePath, { autoinstall_known_extensions: "false" });
  const connection = await instance.connect();
  try {
    await connection.run("SET TimeZone = 'UTC'");
    return (await connection.runAndReadAll(sql)).getRowObjectsJson();
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

/**
 * Up to 20 rows that one query has more often than the other, each with `only_in`: `[]` when they are equal.
 * Columns are matched by position. `setup` runs first, on the same connection.
 */
export const exceptAllBothWays = (databasePath: string, actual: string, expected: string, setup = ""): Promise<Row[]> =>
  duck(
    databasePath,
    `${setup};
     WITH _actual AS MATERIALIZED (${actual}\n), _expected AS MATERIALIZED (${expected}\n)
     (SELECT 'actual' AS only_in, * FROM (FROM _actual EXCEPT ALL FROM _expected) LIMIT 10)
     UNION ALL
     (SELECT 'expected', * FROM (FROM _expected EXCEPT ALL FROM _actual) LIMIT 10)`,
  );
