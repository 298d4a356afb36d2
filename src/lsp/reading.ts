/** Reads a project as an editor has it: with unsaved text, and in spite of files that are broken for the moment. */
import {
  asTyped,
  type Diagnostic,
  IngotError,
  orMistakes,
  type SourceFile,
  type Span,
  textOf,
} from "../core/diagnostic.js";
import { sectionsOf, skipComments } from "../core/frontmatter.js";
import type { Model, Project } from "../core/model/project.js";
import type { ReadOptions } from "../core/model/reader.js";
import { readText } from "../project/files.js";
import { readProject } from "../project/read.js";
import { type StandIn, standInsFor } from "./stand-ins.js";

export interface Reading {
  readonly project: Project;
  /** By path, as the project was read from them. */
  readonly files: ReadonlyMap<string, SourceFile>;
  /** The files for which other text was read, since theirs would have stopped the reading. */
  readonly replaced: ReadonlyMap<string, StandIn>;
}

/**
 * Gives the mistakes that stop a reading, and reads a stand-in for each file that has one. `accept` is given
 * each reading, and throws what can be told only of the whole project, such as a cycle.
 */
export async function readLeniently(
  options: ReadOptions,
  last: Reading | undefined,
  accept: (reading: Reading) => Promise<void>,
): Promise<Diagnostic[]> {
  const [replaced, tried, problems] = [new Map<string, StandIn>(), new Set<string>(), [] as Diagnostic[]];
  for (let mayHelp = true; mayHelp; ) {
    const files = new Map<string, SourceFile>();
    const unsaved = new Map([
      ...(options.unsaved ?? []),
      ...[...replaced].map(([path, { text }]) => [path, text] as const),
    ]);
    const failure = await orMistakes(async () => {
      const project = await readProject({ ...options, unsaved, onRead: (file) => files.set(file.path, file) });
      await accept({ project, files, replaced });
    });
    if (!(failure instanceof IngotError)) break;

    const isAligned = (path: string): boolean => replaced.get(path)?.isAligned ?? true;
    problems.push(...failure.diagnostics.filter(({ span }) => !span || isAligned(asTyped(span).file.path)));
    const spans = failure.diagnostics.flatMap(({ span }) => (span ? asTyped(span) : []));
    mayHelp = false;
    for (const path of new Set(spans.map(({ file }) => file.path))) {
      const file = files.get(path) ?? { path, text: "" };
      const keyOf = ({ text }: { readonly text: string }): string => `${path}\n${text}`;
      tried.add(keyOf(file));
      const mistakes = spans.filter((span) => span.file.path === path);
      const next = standInsFor(file, mistakes, last?.files.get(path)?.text).find((each) => !tried.has(keyOf(each)));
      if (!next) continue;
      tried.add(keyOf(next));
      replaced.set(path, { ...next, isAligned: next.isAligned && isAligned(path) });
      mayHelp = true;
    }
  }
  return problems;
}

/** Whether places in the reading are those of this text. */
export function isReadAs({ files, replaced }: Reading, { path, text }: SourceFile): boolean {
  const read = files.get(path)?.text;
  return read === text || (replaced.get(path)?.isAligned === true && read?.length === text.length);
}

async function withSqlOf(model: Model, text: Span, { classify }: ReadOptions): Promise<Model | undefined> {
  const [{ body }, [section, other]] = [model, sectionsOf(text)];
  if (body.kind !== "sql" || !section || other) return undefined;
  const { sql } = section;
  const headOf = ({ file, start }: Span): string => file.text.slice(0, start);
  const isEmpty = skipComments(textOf(sql)) === textOf(sql).length;
  const isQuery = !isEmpty && (await classify(sql)).kind === "query";
  return isQuery && headOf(sql) === headOf(body.sql) ? { ...model, body: { kind: "sql", sql } } : undefined;
}

/** Most keystrokes change only the SQL of a file that holds one native model. Then nothing else is read again. */
export async function withEditedSql(last: Reading, path: string, options: ReadOptions): Promise<Reading | undefined> {
  const { project } = last;
  const declared = [...project.nodes, ...project.functions, ...project.checks, ...project.tests];
  const [own, other] = declared.filter(({ span }) => span.file.path === path);
  const model = project.nodes.find((node) => node === own);
  if (project.format !== "native" || model?.kind !== "model" || other || !/\.sql$/i.test(path)) return undefined;
  const found = await orMistakes(async () => {
    const text = readText(options, path);
    const edited = await withSqlOf(model, text, options);
    if (!edited) return undefined;
    const nodes = project.nodes.map((node) => (node === model ? edited : node));
    return { ...last, project: { ...project, nodes }, files: new Map(last.files).set(path, text.file) };
  });
  return found instanceof IngotError ? undefined : found;
}

/** The nodes whose definitions differ. Undefined where the change may concern any of them. */
export function changedNodes(before: Reading, after: Reading): string[] | undefined {
  const { nodes, functions, format } = after.project;
  const namesOf = ({ project }: Reading): string => project.nodes.map(({ name }) => name).join("\n");
  if (namesOf(before) !== namesOf(after)) return undefined;
  const paths = [...new Set([...before.files.keys(), ...after.files.keys()])].filter(
    (path) => before.files.get(path)?.text !== after.files.get(path)?.text,
  );
  const isIn = (path: string) => (each: { readonly span: Span }) => each.span.file.path === path;
  // Another tool's YAML may declare a source and configure models too.
  const isOwn = (path: string): boolean =>
    (format === "native" || /\.sql$/i.test(path)) &&
    [...nodes, ...after.project.checks].some(isIn(path)) &&
    ![...functions, ...before.project.functions].some(isIn(path));
  return paths.every(isOwn) ? paths.flatMap((path) => nodes.filter(isIn(path)).map(({ name }) => name)) : undefined;
}
