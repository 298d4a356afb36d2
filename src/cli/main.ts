import { resolve } from "node:path";
import type { Io } from "./io.js";
import { Output } from "./output.js";
import { type Parsed, parse } from "./parse.js";

/** dbt's variables count only in a dbt project, and the command line says where the project is. */
async function read(argv: readonly string[], { stdout, env, cwd }: Io): Promise<Parsed> {
  const parsed = parse(argv, stdout.columns);
  if (parsed.kind === "text" || !Object.keys(env).some((name) => name.startsWith("DBT_"))) return parsed;
  const { readsDbtVariables } = await import("../engine/commands/root.js");
  const start = resolve(cwd, parsed.flags.projectDir ?? String(parsed.args.path ?? "."));
  return readsDbtVariables(start) ? parse(argv, stdout.columns, env) : parsed;
}

/** Runs one command line, without the program's name, and gives the exit code. It never throws. */
export async function main(argv: readonly string[], io: Io): Promise<number> {
  const output = new Output(io.stdout);
  let parsed: Parsed;
  try {
    parsed = await read(argv, io);
  } catch (error) {
    return (await import("./report.js")).reportError(error, argv, io, output);
  }
  if (parsed.kind === "command") return (await import("./execute.js")).execute(parsed, io, output);
  return output.write(parsed.text).then(
    () => 0,
    () => (output.readerLeft.aborted ? 0 : 1),
  );
}
