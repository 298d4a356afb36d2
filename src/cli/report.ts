/** The end of every command: diagnostics on stderr, the result on stdout, and an exit code. */
import { type Diagnostic, IngotError, isError } from "../core/diagnostic.js";
import { Secrets } from "../core/secrets/secrets.js";
import type { CommandResult } from "./command.js";
import { hasColor, type Io } from "./io.js";
import type { Output } from "./output.js";
import { diagnosticJson, jsonText } from "./render/json.js";

const exitCodeOf = (result: CommandResult): 0 | 1 | 2 => result.exitCode ?? (result.diagnostics?.some(isError) ? 1 : 0);

export const combine = (first: CommandResult, second: CommandResult): CommandResult => ({
  ...first,
  ...second,
  exitCode: exitCodeOf(first) || exitCodeOf(second),
  diagnostics: [...(first.diagnostics ?? []), ...(second.diagnostics ?? [])],
});

function explainError(error: unknown, io: Io): Diagnostic {
  if (io.signal?.aborted) {
    return {
      code: "cancelled",
      message: "The command was cancelled, and its unfinished writes were rolled back.",
      help: "Run it again to finish the work.",
    };
  }
  const [message = ""] = (error instanceof Error ? error.message : String(error)).split("\n");
  if (error instanceof Error && "syscall" in error) {
    return { code: "io-error", message, help: "Check the path, its permissions and the free space, then try again." };
  }
  if (error instanceof RangeError && message.includes("call stack")) {
    return { code: "too-large", message: "The input is nested too deeply.", help: "Split it into smaller steps." };
  }
  return {
    code: "internal-error",
    message: `This is a bug in ingot: ${message}`,
    help: "Run the command again with INGOT_DEBUG=1, and report what it prints.",
  };
}

export function resultOfError(error: unknown, io: Io, secrets: Secrets): CommandResult {
  if (io.env.INGOT_DEBUG === "1" && error instanceof Error) io.stderr.write(secrets.hide(`${error.stack}\n`));
  return error instanceof IngotError
    ? { exitCode: error.kind === "usage" ? 2 : 1, diagnostics: error.diagnostics }
    : { exitCode: 1, diagnostics: [explainError(error, io)] };
}

/** Two workspaces on one project, or two readers of one model, find the same things. */
const distinct = (diagnostics: readonly Diagnostic[]): Diagnostic[] => [
  ...new Map(
    diagnostics.map((each) => [
      JSON.stringify([each.code, each.message, each.span?.file.path, each.span?.start]),
      each,
    ]),
  ).values(),
];

function documentOf(result: CommandResult, diagnostics: readonly Diagnostic[]): object {
  if (Array.isArray(result.json)) return result.json;
  const status = exitCodeOf(result) === 0 ? "ok" : "error";
  return { status, ...result.json, diagnostics: diagnostics.map(diagnosticJson) };
}

async function showDiagnostics(diagnostics: readonly Diagnostic[], io: Io): Promise<void> {
  if (diagnostics.length === 0) return;
  const { renderDiagnostic } = await import("./render/diagnostic.js");
  for (const diagnostic of diagnostics)
    io.stderr.write(`${renderDiagnostic(diagnostic, hasColor(io.stderr, io.env))}\n`);
}

interface Reporting {
  readonly io: Io;
  readonly output: Output;
  readonly json: boolean;
  readonly secrets: Secrets;
}

export async function report(given: CommandResult, { io, output, json, secrets }: Reporting): Promise<number> {
  const result = secrets.hideIn(given);
  const diagnostics = distinct(result.diagnostics ?? []);
  await showDiagnostics(diagnostics, io);
  // A command that streamed under --json has written its document already.
  const document = (): string => (output.hasWritten ? "" : jsonText(documentOf(result, diagnostics)));
  const text = json ? document() : result.text;
  try {
    if (text) await output.write(text.endsWith("\n") ? text : `${text}\n`);
  } catch (error) {
    if (output.readerLeft.aborted) return exitCodeOf(result);
    await showDiagnostics([explainError(error, io)], io);
    return 1;
  }
  return exitCodeOf(result);
}

/** For a failure outside any command, where a `name=value` may stand anywhere among the arguments. */
export function reportError(error: unknown, argv: readonly string[], io: Io, output: Output): Promise<number> {
  const secrets = new Secrets(
    io.env,
    argv.map((each) => each.replace(/^--[\w-]+=(?=.*=)/, "")),
  );
  return report(resultOfError(error, io, secrets), { io, output, json: argv.includes("--json"), secrets });
}
