/** Models whose SQL comes from Python `@model` functions and JavaScript modules, run in processes of their own. */
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, posix, resolve } from "node:path";
import { promisify } from "node:util";
import { failure, present, type Span, wholeFile } from "../../core/diagnostic.js";
import { sectionsOf, subSpan } from "../../core/frontmatter.js";
import { limits } from "../../core/limits.js";
import { noteVariablesNamedIn } from "../python/access.js";
import { shipped } from "../shipped.js";
import { addressOf, type Config } from "./config.js";
import { type DraftModel, readModel } from "./models.js";

/** What `find_models` gives. */
interface ModelInfo {
  readonly name: string;
  readonly tags: readonly string[];
  readonly directory: string;
}

interface Search {
  readonly tag: string | null;
  readonly directory: string | null;
}

/** What a runner reports of one function: its SQL and the searches that it made, or why it failed. */
type Report = { readonly file: string; readonly line: number } & (
  | { readonly name: string; readonly sql: string; readonly searches: readonly Search[] }
  | { readonly error: string }
);

interface Language {
  /** Tried in turn until one exists. */
  readonly commands: readonly string[];
  readonly runner: string;
  readonly files: readonly Span[];
}

const MAX_ROUNDS = 5;

function languagesOf({ options, settings }: Config, files: readonly Span[]): Language[] {
  const isPython = ({ file }: Span): boolean => file.path.toLowerCase().endsWith(".py");
  const chosen = options.env.SMELT_PYTHON || settings.python;
  const python = chosen ? [/[\\/]/.test(chosen) ? resolve(options.root, chosen) : chosen] : ["python3", "python"];
  return [
    { commands: python, runner: "python/generate_models.py", files: files.filter(isPython) },
    {
      commands: [process.execPath],
      runner: "scripts/generate-models.mjs",
      files: files.filter((file) => !isPython(file)),
    },
  ].filter((language) => language.files.length > 0);
}

async function start({ options }: Config, language: Language, args: readonly string[]): Promise<void> {
  const span = subSpan(present(language.files[0]), 0, 0);
  for (const command of language.commands) {
    try {
      const settings = { cwd: options.root, env: options.env, maxBuffer: Number.POSITIVE_INFINITY };
      const running = promisify(execFile)(command, [shipped(language.runner), ...args], settings);
      // Code that asks for input fails at once, where it would wait unseen.
      running.child.stdin?.end();
      await running;
      return;
    } catch (error) {
      const {
        code,
        signal,
        stderr,
        message: said,
      } = error as Error & { code?: string | number; signal?: string; stderr?: string };
      if (code === "ENOENT") continue;
      const ending = signal ?? (typeof code === "number" ? code : undefined);
      const otherwise = ending === undefined ? `it did not start: ${said}` : `it ended with ${ending}`;
      const cause = stderr?.trim().split("\n").at(-1) || otherwise;
      const message = `${command} could not generate the models: ${cause}`;
      throw failure({ code: "generator-failed", message, help: "Check that the file runs on its own.", span });
    }
  }
  throw failure({
    code: "no-python",
    message: `This file defines models in Python, and ${language.commands.join(" or ")} was not found.`,
    help: "Install Python 3, or name the interpreter with `python:` in ingot.yml or with SMELT_PYTHON.",
    span,
  });
}

// Files carry the request and the answer, so that whatever the user's code prints does no harm.
async function run(config: Config, language: Language, models: readonly ModelInfo[]): Promise<Report[]> {
  const folder = await mkdtemp(join(tmpdir(), "ingot-"));
  const [request, answer] = [join(folder, "request.json"), join(folder, "answer.json")];
  const files = language.files.map(({ file }) => file.path);
  try {
    await writeFile(request, JSON.stringify({ files, models }));
    await start(config, language, [request, answer]);
    if (existsSync(answer)) return JSON.parse(await readFile(answer, "utf8"));
    return [{ file: present(files[0]), line: 1, error: "the process ended before its models were generated" }];
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Frontmatter in an indented string must start its lines. Lines that were spliced in may have no indent. */
function withoutMargin(sql: string): string {
  const [, margin] = /^(?:[ \t]*\r?\n)+([ \t]+)---/.exec(sql) ?? [];
  return margin ? sql.replaceAll(`\n${margin}`, "\n") : sql;
}

interface Generated {
  readonly draft: DraftModel;
  readonly searches: readonly Search[];
}

function generatedModel(config: Config, report: Report, files: readonly Span[]): Generated {
  const source = present(files.find(({ file }) => file.path === report.file));
  const offset = source.file.text.split("\n", report.line - 1).reduce((sum, line) => sum + line.length + 1, 0);
  const span = subSpan(source, offset, offset);
  const fail = (message: string, help: string): Error => failure({ code: "generator-failed", message, help, span });
  if ("error" in report) throw fail(`Generating a model failed: ${report.error}`, "Correct the code at this line.");
  if (Buffer.byteLength(report.sql) > limits.fileBytes) {
    throw fail(
      `The SQL of ${report.name} is over ${limits.fileBytes / 2 ** 20} MiB.`,
      "Keep data in a seed or a source.",
    );
  }
  const sections = sectionsOf(wholeFile(`${report.file}#${report.name}`, withoutMargin(report.sql)));
  const other = sections.find(({ name }, index) => index > 0 || (name && name.text !== report.name));
  if (other)
    throw fail(`${report.name} returns a model named ${other.name?.text}.`, "Return one model, without a name.");
  const name = addressOf(config, report.file, report.name);
  return { draft: readModel(config, name, present(sections[0]), span), searches: report.searches };
}

const infoOf = ({ node }: DraftModel): ModelInfo => ({
  name: node.name,
  tags: node.tags,
  directory: posix.basename(posix.dirname(`/${node.span.file.path}`)),
});

const finds = ({ tag, directory }: Search, model: ModelInfo): boolean =>
  (tag === null || model.tags.includes(tag)) && (directory === null || model.directory === directory);

function refuseSelfSearch({ draft, searches }: Generated): void {
  if (!searches.some((search) => finds(search, infoOf(draft)))) return;
  throw failure({
    code: "generator-cycle",
    message: `${draft.node.name} is among the models that it searches for.`,
    help: "Search by a tag or a directory that this model does not have.",
    span: draft.node.span,
  });
}

/** Generated models can find each other, so the files run again until every search gives what it gave before. */
export async function generateModels(
  config: Config,
  files: readonly Span[],
  written: readonly DraftModel[],
): Promise<DraftModel[]> {
  const listed = (drafts: readonly DraftModel[]): ModelInfo[] =>
    drafts.map(infoOf).sort((a, b) => (a.name < b.name ? -1 : 1));
  for (const file of files) noteVariablesNamedIn(file, config.options);
  let known = listed(written);
  for (let round = 1; ; round++) {
    const reports = await Promise.all(languagesOf(config, files).map((language) => run(config, language, known)));
    const generated = reports.flat().map((report) => generatedModel(config, report, files));
    generated.forEach(refuseSelfSearch);
    const drafts = generated.map(({ draft }) => draft);
    const next = listed([...written, ...drafts]);
    const found = (search: Search, models: readonly ModelInfo[]): string =>
      JSON.stringify(models.filter((model) => finds(search, model)));
    const unsettled = generated.find(({ searches }) =>
      searches.some((search) => found(search, known) !== found(search, next)),
    );
    if (!unsettled) return drafts;
    if (round === MAX_ROUNDS) {
      throw failure({
        code: "generator-cycle",
        message: `The models that ${unsettled.draft.node.name} searches for still change after ${MAX_ROUNDS} rounds.`,
        help: "Make the names and tags of generated models independent of what their searches find.",
        span: unsettled.draft.node.span,
      });
    }
    known = next;
  }
}
