/** The tables and columns that a subject's SQL names. */
import type { InputOf } from "../core/algebra/input-columns.js";
import { asTyped, IngotError, orMistakes, type Span, textOf } from "../core/diagnostic.js";
import { outputsOf } from "../core/ir/build.js";
import type { FromItem, Item, Query } from "../core/ir/nodes.js";
import { storedColumns } from "../core/ir/stored.js";
import { queryOf } from "../core/ir/walk.js";
import type { Body } from "../core/model/body.js";
import { brokenType } from "../core/resolve/broken.js";
import type { Catalog } from "../core/resolve/catalog.js";
import { sourcesNamed } from "../core/resolve/names.js";
import type { Survey } from "../core/resolve/survey.js";
import { isOneOf, wordSet } from "../core/syntax/tokens.js";
import { isSymbol, isWord, type Token, unquoted } from "../core/token.js";
import { findNamed, sameName } from "../core/types.js";
import { inputsIn } from "../engine/commands/lineage.js";
import type { Mention, Referent, Trail } from "./mentions.js";
import { type Subject, sqlOf } from "./subjects.js";
import { type Trails, trailsOf } from "./trails.js";
import type { View } from "./view.js";

export interface SqlIndex {
  readonly mentions: readonly Mention[];
  readonly outputs: readonly { readonly name: string; readonly trail: Trail }[];
}

/** An input that is broken for the moment has the columns that it last had, or declares. The target is not asked for its functions. */
export function surveyOf({ ws, memory }: View, sql: Span): Promise<Survey> {
  const { catalog, find } = ws.compiler;
  const table: Catalog["table"] = (reference) =>
    catalog.table(reference).catch((error: unknown) => {
      const node = find(reference.path.join("."));
      const declared = node?.columns.map(({ name }) => ({ name, type: brokenType })) ?? [];
      const columns = (node && memory.lastColumns.get(node.name)) ?? declared;
      if (!node || columns.length === 0) throw error;
      return { kind: "stored", relation: node.table, input: node.name, columns };
    });
  return ws.frontEnd.survey(sql, { ...catalog, table, hasFunction: async () => true });
}

/** The parser gives a CTE's name no place. It is the last such word before the CTE's query. */
function nameOfCte(tokens: readonly Token[], { node }: Survey["ctes"][number]): Token | undefined {
  const names = tokens.filter(
    (token, at) =>
      token.kind === "word" &&
      unquoted(token) === node.name &&
      (isWord(tokens[at + 1], "as") || isSymbol(tokens[at + 1], "(")) &&
      (isSymbol(tokens[at - 1], ",") || isWord(tokens[at - 1], "with") || isWord(tokens[at - 1], "recursive")),
  );
  return names.findLast(({ span }) => span.start < node.query.span.start) ?? names[0];
}

function tableMentions({ ws }: View, survey: Survey, trails: Trails, inputOf: InputOf): Mention[] {
  const code = survey.tokens.filter(({ kind }) => kind !== "comment");
  const ctes = new Map(
    survey.ctes.flatMap((cte): [Query, Referent & { kind: "table" }][] => {
      const word = nameOfCte(code, cte);
      const columns = outputsOf(cte.query);
      return word ? [[cte.query, { kind: "table", name: cte.node.name, span: trails.placeOf(word), columns }]] : [];
    }),
  );

  function referentOf(from: FromItem): Referent | undefined {
    const { node: written, scope } = survey.tables.find((each) => each.from === from) ?? {};
    const isCte = written?.path.length === 1 && findNamed(scope?.ctes ?? [], written.path.join(""));
    const name = inputOf(from) ?? (isCte ? undefined : written?.path.join("."));
    const [node, query] = [name === undefined ? undefined : ws.compiler.find(name), queryOf(from)];
    if (node) return { kind: "node", node };
    const { alias, span, columns } = from;
    const recursion = from.kind === "working" ? findNamed([...ctes.values()], written?.path.join("") ?? "") : undefined;
    return (query && ctes.get(query)) ?? recursion ?? { kind: "table", name: alias, span: asTyped(span), columns };
  }

  const mention = (words: readonly Token[], from: FromItem | undefined): Mention[] => {
    const [first, last, referent] = [words[0], words.at(-1), from && referentOf(from)];
    const span = first && last && asTyped({ ...first.span, end: last.span.end });
    // A template's own mention of a node is more exact than the tag that gave its table's name.
    return span && referent && !textOf(span).startsWith("{") ? [{ span, referent }] : [];
  };
  const qualifiers = survey.names.flatMap(({ node, scope, match }) => {
    const length = (match?.length ?? node.path.length) - 1;
    const sources = scope.levels.flatMap((level) => sourcesNamed(level.sources, node.path.slice(0, length)));
    const expr = sources[0]?.entries[0]?.expr;
    return mention(
      trails.wordsAt(node.span).slice(0, length),
      expr?.kind === "column" ? trails.ownerOf(expr.column) : undefined,
    ).map((each) => ({ ...each, isAlias: true }));
  });
  return [
    ...[...ctes.values()].map((referent) => ({ span: referent.span, referent })),
    ...survey.tables.flatMap(({ node, from }) => mention(trails.wordsAt(node.span), from)),
    ...qualifiers,
  ];
}

const listWords = wordSet("using exclude replace rename");

function columnMentions({ names, items, lists, tokens }: Survey, trails: Trails): Mention[] {
  const mention = (word: Token | undefined, entry: Item | undefined): Mention[] =>
    word && entry ? [{ span: trails.placeOf(word), referent: trails.referentOf(entry) }] : [];
  const inList = (after: Span, name: string): Token | undefined => {
    const rest = tokens.filter(({ span }) => span.file === after.file && span.start >= after.end);
    const list = rest.slice(rest.findIndex((token) => isOneOf(token, listWords)));
    return list.find((token, at) => sameName(unquoted(token), name) && !isSymbol(list[at + 1], "."));
  };
  return [
    ...names.flatMap(({ node, match }) => mention(trails.wordsAt(node.span)[(match?.length ?? 0) - 1], match?.entry)),
    ...items.flatMap((written) => mention(trails.aliasOf(written), written.item)),
    ...lists.flatMap(({ after, entries }) => entries.flatMap((entry) => mention(inList(after, entry.name), entry))),
  ];
}

async function indexOfSql(view: View, name: string, body: Body, sql: Span): Promise<SqlIndex> {
  const [survey, inputOf] = [await surveyOf(view, sql), inputsIn(view.ws, name, body)];
  const [trails, { query }] = [trailsOf(survey, inputOf), survey];
  return {
    mentions: [...columnMentions(survey, trails), ...tableMentions(view, survey, trails, inputOf)],
    outputs: query ? storedColumns(query).map(({ name }, at) => ({ name, trail: trails.ofOutput(query, at) })) : [],
  };
}

/** Empty for a template that cannot be rendered. */
export function sqlIndexOf(view: View, subject: Subject): Promise<SqlIndex> {
  return view.memory.step(subject.name, "index", async () => {
    const [{ name, body }, texts] = [subject, await orMistakes(() => sqlOf(view.ws, subject))];
    const indexes: SqlIndex[] = [];
    if (body && !(texts instanceof IngotError))
      for (const sql of texts) indexes.push(await indexOfSql(view, name, body, sql));
    // What was cut short is not kept.
    view.ws.signal?.throwIfAborted();
    return { mentions: indexes.flatMap(({ mentions }) => mentions), outputs: indexes[0]?.outputs ?? [] };
  });
}
