/** What may be typed at the cursor. A stand-in for the unfinished name is put there, and the SQL is surveyed. */
import { withoutPrefix } from "../core/address.js";
import { asTyped, IngotError, orMistakes, type Span } from "../core/diagnostic.js";
import { sectionsOf } from "../core/frontmatter.js";
import type { ProjectNode } from "../core/model/project.js";
import { strategyOf } from "../core/model/strategy.js";
import { quoteName } from "../core/quote.js";
import { isBroken } from "../core/resolve/broken.js";
import { sourcesNamed } from "../core/resolve/names.js";
import type { Entry, Scope } from "../core/resolve/scope.js";
import { UNNAMED } from "../core/syntax/mend.js";
import { edit, edited, type Range } from "../core/syntax/splice.js";
import { findNamed, type SqlType, sameName, typeText } from "../core/types.js";
import { callablesOf, tagBefore } from "./calls.js";
import { subjectAt } from "./navigation.js";
import { surveyOf } from "./sql-index.js";
import { sqlOf } from "./subjects.js";
import type { Place, View } from "./view.js";

export interface Suggestion {
  readonly label: string;
  readonly kind: "column" | "table" | "node" | "function";
  readonly detail?: string | undefined;
  /** What takes the place of the word, where that is not the label. */
  readonly text?: string | undefined;
}

export interface Suggestions {
  /** What has been typed of the name. */
  readonly word: Span;
  readonly suggestions: readonly Suggestion[];
}

const BLANK = "_ingot_blank";

const quotedPath = (address: string): string =>
  address
    .split(".")
    .map((part) => (/^[\p{L}_][\p{L}\p{N}_]*$/u.test(part) && /\P{ASCII}/u.test(part) ? part : quoteName(part)))
    .join(".");

const columnOf = (name: string, type: SqlType, table?: string): Suggestion => ({
  label: name,
  kind: "column",
  detail: [isBroken(type) ? [] : typeText(type), table ?? []].flat().join(", of "),
  text: name.includes(".") ? quoteName(name) : quotedPath(name),
});

/** The rest of each address that starts with the qualifier. */
function completed(all: readonly Suggestion[], qualifier: readonly string[]): Suggestion[] {
  const typed = withoutPrefix(qualifier.map((part) => `${part}.`).join("")).toLowerCase();
  return all
    .filter(({ label }) => label.toLowerCase().startsWith(typed))
    .map((each) => ({
      ...each,
      label: each.label.slice(typed.length),
      text: quotedPath(each.label.slice(typed.length)),
    }));
}

const functionsOf = ({ ws }: View): Suggestion[] =>
  callablesOf(ws.project).map(({ name, signature }) => ({ label: name, kind: "function", detail: signature }));

const nodeOf = ({ name, kind }: ProjectNode, label = name): Suggestion => ({ label, kind: "node", detail: kind });

/** A source's name is that of its group, a dot and its own. A model's may end in its version. */
function argumentsOf({ name, kind }: ProjectNode): string[] {
  const dot = name.indexOf(".");
  return kind === "source" ? [name.slice(0, dot), name.slice(dot + 1)] : [name.replace(/\.v[\w.]+$/, "")];
}

const tagOf = (node: ProjectNode): string =>
  `{{ ${node.kind === "source" ? "source" : "ref"}(${argumentsOf(node)
    .map((each) => `'${each}'`)
    .join(", ")}) }}`;

function tablesFor(view: View, qualifier: readonly string[], { ctes }: Scope, own: string | undefined): Suggestion[] {
  const { nodes, tool } = view.ws.project;
  const others = nodes.filter((node) => node.name !== own || strategyOf(node) === "partition");
  const local = ctes.flatMap(({ name }): Suggestion[] =>
    name.startsWith("__dbt__") ? [] : [{ label: name, kind: "table", detail: "CTE" }],
  );
  if (!tool) return completed([...local, ...others.map((node) => nodeOf(node)), ...functionsOf(view)], qualifier);
  return qualifier.length > 0
    ? []
    : [...completed(local, []), ...others.map((node) => ({ ...nodeOf(node), text: tagOf(node) }))];
}

const columnsAmong = (entries: readonly Entry[]): Suggestion[] =>
  entries
    .filter(({ name }) => !["*", "", BLANK].includes(name) && !name.startsWith(UNNAMED))
    .map(({ name, expr, table }) => columnOf(name, expr.type, table));

function fieldsAt(type: SqlType | undefined, [name, ...rest]: readonly string[]): Suggestion[] {
  const fields = type?.kind === "STRUCT" ? type.fields : [];
  return name === undefined
    ? fields.map((field) => columnOf(field.name, field.type))
    : fieldsAt(findNamed(fields, name)?.type, rest);
}

function valuesFor(view: View, qualifier: readonly string[], { levels }: Scope): Suggestion[] {
  const sources = levels.flatMap((level) => level.sources);
  const entries = levels.flatMap(({ visible, aliases = [] }) => [...visible, ...aliases]);
  const functions = view.ws.project.tool ? [] : completed(functionsOf(view), qualifier);
  if (qualifier.length === 0) {
    const tables = sources.map(({ path }): Suggestion => ({ label: path.at(-1) ?? "", kind: "table" }));
    return [
      ...columnsAmong(entries),
      ...completed(
        tables.filter(({ label }) => label !== "unnamed_subquery"),
        [],
      ),
      ...functions,
    ];
  }
  const [table] = sourcesNamed(sources, qualifier);
  if (table) return columnsAmong(table.entries);
  const fields = qualifier.flatMap((name, at) => {
    const among = at === 0 ? entries : (sourcesNamed(sources, qualifier.slice(0, at))[0]?.entries ?? []);
    return fieldsAt(findNamed(among, name)?.expr.type, qualifier.slice(at + 1));
  });
  return [...fields, ...functions];
}

function inTag(view: View, tag: string): Suggestion[] {
  const { nodes } = view.ws.project;
  const [, callee, group] = /\b(ref|source)\s*\(\s*(?:["']([^"']*)["']\s*,\s*)?["'][^"']*$/.exec(tag) ?? [];
  if (!callee) {
    const builtIn = ["ref", "source", "config", "var"].map((label): Suggestion => ({ label, kind: "function" }));
    return completed([...builtIn, ...functionsOf(view)], /([\w.]+)\.\w*$/.exec(tag)?.[1]?.split(".") ?? []);
  }
  return nodes.flatMap((node) => {
    const [first = "", second] = argumentsOf(node);
    if (callee === "ref") return second === undefined ? nodeOf(node, first) : [];
    return second === undefined || (group ?? first) !== first ? [] : nodeOf(node, group === undefined ? first : second);
  });
}

/** Where a place of the user's file is in SQL that may have been rendered from it. */
function offsetIn(sql: Span, { file, offset }: Place): number | undefined {
  for (let at = sql.start; at < sql.end; at++) {
    const typed = sql.file.origin
      ? asTyped({ ...sql, start: at, end: at + 1 })
      : { file: sql.file, start: at, end: at + 1 };
    const isCharacter = typed.file.path === file.path && typed.end === typed.start + 1;
    if (isCharacter && (typed.start === offset || typed.end === offset)) return typed.start === offset ? at : at + 1;
  }
  return undefined;
}

/** The SQL of a native file is there even while its settings are wrong. */
async function sqlAround(view: View, place: Place): Promise<Span[]> {
  const [{ file }, subject] = [place, subjectAt(view, place)];
  if (subject) return sqlOf(view.ws, subject);
  const isNative = !view.ws.project.tool && /\.sql$/i.test(file.path);
  return isNative ? sectionsOf({ file, start: 0, end: file.text.length }).map(({ sql }) => sql) : [];
}

/** Jinja may strip the space before the cursor. Then the name goes after what precedes that. */
function rangeIn(sql: Span, { file, start, end }: Span): Range | undefined {
  const exact = offsetIn(sql, { file, offset: start });
  if (exact !== undefined) return { start: exact, end: Math.min(sql.end, exact + end - start) };
  const after = sql.file.origin && offsetIn(sql, { file, offset: file.text.slice(0, start).trimEnd().length });
  return after !== undefined && start === end ? { start: after, end: after } : undefined;
}

async function inSql(view: View, place: Place, word: Span): Promise<Suggestion[]> {
  const texts = await orMistakes(() => sqlAround(view, place));
  const isAsked = ({ node }: { readonly node: { readonly path: readonly string[] } }): boolean =>
    node.path.includes(BLANK);
  const qualifierIn = (path: readonly string[]): string[] => path.slice(0, path.indexOf(BLANK));
  // The names in USING, EXCLUDE and the like are no expressions. Mending makes them so, and a stray operator brings that on.
  const isListed = /(?:[(,]|\bon)\s*$/i.test(word.file.text.slice(0, word.start).slice(-200));
  for (const sql of texts instanceof IngotError ? [] : texts) {
    const range = rangeIn(sql, word);
    if (!range) continue;
    for (const text of isListed ? [BLANK, `${BLANK} = ,`] : [BLANK]) {
      const { names, tables } = await surveyOf(view, edited(sql, [edit(range, ` ${text} `)]));
      const [name, table] = [names.find(isAsked), tables.find(isAsked)];
      if (table) return tablesFor(view, qualifierIn(table.node.path), table.scope, subjectAt(view, place)?.name);
      if (name) return valuesFor(view, qualifierIn(name.node.path), name.scope);
    }
  }
  return [];
}

/** In SQL, a name may be in double quotes that are not closed yet. */
function wordAt({ file, offset }: Place, mayBeQuoted: boolean): Span {
  const before = file.text.slice(0, offset).split("\n").at(-1) ?? "";
  const isQuoted = mayBeQuoted && before.replace(/"[^"]*"|'[^']*'/g, "").split('"').length % 2 === 0;
  const [head = ""] = (isQuoted ? /"[^"]*$/ : /[\p{L}\p{M}\p{N}_]*$/u).exec(before.slice(-200)) ?? [];
  const [tail = ""] =
    (isQuoted ? /^[\p{L}\p{M}\p{N}_ ]*"/u : /^[\p{L}\p{M}\p{N}_]*/u).exec(file.text.slice(offset)) ?? [];
  return { file, start: offset - head.length, end: offset + tail.length };
}

export async function suggestionsAt(view: View, place: Place): Promise<Suggestions> {
  const tag = view.ws.project.tool ? tagBefore(place.file.text, place.offset) : undefined;
  const word = wordAt(place, tag === undefined);
  const all =
    tag === undefined ? await inSql(view, place, word) : inTag(view, tag).map((each) => ({ ...each, text: undefined }));
  const isFirst = (each: Suggestion, at: number): boolean =>
    all.findIndex(({ label, kind }) => kind === each.kind && sameName(label, each.label)) === at;
  return { word, suggestions: view.ws.secrets.hideIn(all.filter(isFirst)) };
}
