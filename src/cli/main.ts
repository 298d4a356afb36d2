import type { Io } from "./io.js";
import { Output } from "./output.js";
import { type Parsed, parse } from "./parse.js";

/** Runs one command line, without the program's name, and gives the exit code. It never throws. */
export async function main(argv: readonly string[], io: Io): Promise<number> {
  const output = new Output(io.stdout);
  let parsed: Parsed;
  try {
    parsed = parse(argv, io.stdout.columns);
  } catch (error) {
    return (await import("./report.js")).reportError(error, argv, io, output);
  }
  if (parsed.kind === "command") return (await import("./execute.js")).execute(parsed, io, output);
  return output.write(parsed.text).then(
    () => 0,
    () => (output.readerLeft.aborted ? 0 : 1),
  );
}
