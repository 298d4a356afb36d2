/** The names that are told from a file's text alone: calls of functions, and in a template of macros, `ref` and `source`. */
import { withoutPrefix } from "../core/address.js";
import { IngotError, orMistakes, type SourceFile, type Span, textOf } from "../core/diagnostic.js";
import type { Project, ProjectNode } from "../core/model/project.js";
import { isTablePosition, nameAt, significant, spanOf } from "../core/syntax/tokens.js";
import { isSymbol, isWord } from "../core/token.js";
import { findNamed } from "../core/types.js";
import { type Callable, type Mention, narrowed } from "./mentions.js";
import type { View } from "./view.js";

/** A package's macro is there by its own name too, unless one before it has that. */
export function callablesOf({ functions, tool }: Project): Callable[] {
  const ofFunctions = functions.map(({ name, span, params }): Callable => {
    const list = params.map(
      (each) => each.name + (each.type ? `: ${each.type}` : "") + (each.default ? ` = ${textOf(each.default)}` : ""),
    );
    return { kind: "function", name, span, signature: `${name}(${list.join(", ")})` };
  });
  const ofMacros = (tool?.macros() ?? []).flatMap(({ name, package: owner, span }): Callable[] => {
    const signature = textOf(span).replace(/^\{%[-+]?\s*macro\s+|\s*[-+]?%\}$/g, "");
    return [name, `${owner}.${name}`].map((spelt) => ({
      kind: "macro",
      name: spelt,
      span: narrowed(span, name),
      signature,
    }));
  });
  return [...ofFunctions, ...ofMacros];
}

/** Patterns find a template's calls, since it need not parse while it is typed. */
const comment = /\{#.*?#\}/gs;
const tag = /\{\{.*?(?:\}\}|$)|\{%.*?(?:%\}|$)/gs;
const reference = /\b(ref|source)\s*\(([^()]*)\)/g;
const call = /(?<![\w.])[\w.]+(?=\s*\()/g;

const withoutComments = (text: string): string => text.replace(comment, (found) => " ".repeat(found.length));

const spanOfMatch = (file: SourceFile, { index, 0: text }: RegExpExecArray, from = 0): Span => ({
  file,
  start: from + index,
  end: from + index + text.length,
});

/** The Jinja tag that the cursor is in, up to the cursor. */
export function tagBefore(text: string, offset: number): string | undefined {
  const last = [...withoutComments(text).slice(0, offset).matchAll(tag)].at(-1);
  return last && last.index + last[0].length === offset && !/[}%]\}$/.test(last[0]) ? last[0] : undefined;
}

function referredBy({ nodes }: Project, [, kind, args = ""]: RegExpExecArray): ProjectNode | undefined {
  const [, version] = /\bv(?:ersion)?\s*=\s*["']?([\w.]+)/.exec(args) ?? [];
  const texts = [...args.replace(/\bv(?:ersion)?\s*=.*/s, "").matchAll(/(["'])(.*?)\1/g)].map(([, , text]) => text);
  const among = nodes.filter((node) => (node.kind === "source") === (kind === "source"));
  const name = version ? `${texts.at(-1)}.v${version}` : texts.at(-1);
  const named = (wanted: string | undefined): ProjectNode | undefined => among.find((node) => node.name === wanted);
  return named(texts.join(".")) ?? named(name) ?? among.findLast((node) => node.name.startsWith(`${name}.v`));
}

function inTemplate(project: Project, callables: readonly Callable[], file: SourceFile): Mention[] {
  const text = withoutComments(file.text);
  const references = [...text.matchAll(reference)].flatMap((found): Mention[] => {
    const node = referredBy(project, found);
    return node ? [{ span: spanOfMatch(file, found), referent: { kind: "node", node } }] : [];
  });
  const calls = [...text.matchAll(tag)].flatMap(({ index, 0: code }) =>
    [...code.matchAll(call)].flatMap((found): Mention[] => {
      const referent = callables.find(({ name }) => name === found[0]);
      return referent ? [{ span: spanOfMatch(file, found, index), referent }] : [];
    }),
  );
  return [...references, ...calls];
}

/** A function's body and a test are not surveyed, so there a table is told by the word before it. */
async function inSql({ ws }: View, callables: readonly Callable[], sql: Span, withTables: boolean): Promise<Mention[]> {
  const all = await orMistakes(() => ws.frontEnd.tokenize(sql));
  const tokens = all instanceof IngotError ? [] : significant(all);
  return tokens.flatMap((_, at): Mention[] => {
    const { path, next } = nameAt(tokens, at);
    if (path.length === 0 || isSymbol(tokens[at - 1], ".")) return [];
    const [name, span] = [path.join("."), spanOf(tokens.slice(at, next))];
    if (isSymbol(tokens[next], "(")) {
      const referent = findNamed(callables, withoutPrefix(name));
      return referent && path.length > 1 ? [{ span, referent }] : [];
    }
    const isTable = withTables && (isTablePosition(tokens, at) || isWord(tokens[at - 1], "passing"));
    const node = isTable ? ws.compiler.find(name) : undefined;
    return node ? [{ span, referent: { kind: "node", node } }] : [];
  });
}

export async function callsIn(view: View, files: readonly SourceFile[]): Promise<Mention[]> {
  const { project } = view.ws;
  const callables = callablesOf(project);
  if (project.tool) return files.flatMap((file) => inTemplate(project, callables, file));
  const surveyed =
    callables.length > 0 ? view.subjects.flatMap(({ body }) => (body?.kind === "sql" ? body.sql : [])) : [];
  const tests = project.tests.map(({ span }) => ({ ...span, end: span.file.text.length }));
  const others = [...project.functions.map(({ body }) => body), ...tests];
  const current = new Map(files.map(({ path, text }) => [path, text]));
  const found: Mention[] = [];
  for (const sql of [...surveyed, ...others].filter(({ file }) => current.get(file.path) === file.text))
    found.push(...(await inSql(view, callables, sql, others.includes(sql))));
  return found;
}
