/** Types a model that reads its own table: first as NULL columns, then again until the types settle. */

import { failure, IngotError, type Span } from "../core/diagnostic.js";
import { bindColumns, outputsOf } from "../core/ir/build.js";
import type { Query } from "../core/ir/nodes.js";
import { storedColumns } from "../core/ir/stored.js";
import type { Model } from "../core/model/project.js";
import { isSymbol, isWord, type Token, type Tokenize, unquoted } from "../core/token.js";
import { type Field, findNamed, sameName, sameType, types } from "../core/types.js";

/** A running DECIMAL sum gains a digit a round, up to 38. */
const MAX_ROUNDS = 80;

/** The names that follow the alias of a self-read and a dot. */
function qualifiedNames(tokens: readonly Token[], reads: readonly Span[]): string[] {
  const aliases = reads.flatMap((read) => {
    const at = tokens.findIndex(({ span }) => span.file === read.file && span.start >= read.end);
    return [tokens[at - 1] ?? [], tokens[isWord(tokens[at], "as") ? at + 1 : at] ?? []].flat().map(unquoted);
  });
  return tokens.flatMap((token, at) => {
    const qualifier = tokens[at - 2];
    const isQualified =
      qualifier && isSymbol(tokens[at - 1], ".") && aliases.some((alias) => sameName(alias, unquoted(qualifier)));
    return token.kind === "word" && isQualified ? unquoted(token) : [];
  });
}

const withUntyped = (columns: readonly Field[], names: readonly string[]): readonly Field[] =>
  [...columns, ...names.map((name) => ({ name, type: types.NULL }))].filter(
    (column, _, all) => findNamed(all, column.name) === column,
  );

const sameColumns = (a: readonly Field[], b: readonly Field[]): boolean =>
  a.length === b.length && a.every(({ name, type }, at) => b[at]?.name === name && sameType(type, b[at].type));

export interface SelfRead {
  readonly model: Model;
  readonly sql: Span;
  readonly reads: readonly Span[];
  readonly tokenize: Tokenize;
  /** With `untyped`, a call on a NULL column is NULL too, in place of a guess at its overload. */
  resolve(ownColumns: readonly Field[], untyped?: boolean): Promise<Query>;
}

/** The last word of each unknown column. Without any, a name may have been taken for something else and failed later. */
async function suspects({ diagnostics }: IngotError, tokenize: Tokenize): Promise<string[]> {
  const own = diagnostics.filter(({ model }) => model === undefined);
  const unknown = own.filter(({ code }) => code === "unknown-column");
  const spans = (unknown.length > 0 ? unknown : own.slice(0, 1)).flatMap(({ span }) => span ?? []);
  const texts = await Promise.all(spans.map((span) => tokenize(span)));
  return texts.flatMap((tokens) => tokens.findLast(({ kind }) => kind === "word") ?? []).map(unquoted);
}

/** The table's column names are not known yet either, so any name that fails to resolve is tried as one of them. */
async function firstRound(task: SelfRead, guessed: readonly Field[], untyped: boolean): Promise<Query> {
  try {
    return await task.resolve(guessed, untyped);
  } catch (error) {
    const more = withUntyped(guessed, error instanceof IngotError ? await suspects(error, task.tokenize) : []);
    if (more.length === guessed.length) throw error;
    return firstRound(task, more, untyped);
  }
}

const countUntyped = (columns: readonly Field[]): number => columns.filter(({ type }) => type.kind === "NULL").length;

/** Types spread from the columns that do not depend on the model's own table, for as long as more become known. */
async function spreadTypes(task: SelfRead, query: Query): Promise<Query> {
  const columns = bindColumns(outputsOf(query));
  if (countUntyped(columns) === 0) return query;
  const next = await task.resolve(columns, true);
  return countUntyped(outputsOf(next)) < countUntyped(columns) ? spreadTypes(task, next) : next;
}

async function settle(task: SelfRead, start: Query): Promise<Query> {
  const { model, reads } = task;
  let columns = storedColumns(start);
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const query = await task.resolve(columns);
    if (sameColumns(columns, storedColumns(query))) return query;
    columns = storedColumns(query);
  }
  throw failure({
    code: "unsettled-types",
    span: reads[0],
    message: `The columns of ${model.name} change each time it is read back into itself.`,
    help: "CAST the columns that are computed from its own table, and list its columns in place of `*`.",
  });
}

export async function resolveSelfRead(task: SelfRead): Promise<Query> {
  const { model, sql, reads, tokenize } = task;
  const guessed = withUntyped([], [model.clock?.column ?? "_", ...qualifiedNames(await tokenize(sql), reads)]);
  const withoutGuessing = async (): Promise<Query> =>
    settle(task, await spreadTypes(task, await firstRound(task, guessed, true)));
  // The overloads that DuckDB chooses for NULL come first, since stored tables have the types that follow from them.
  return firstRound(task, guessed, false)
    .then((query) => settle(task, query))
    .catch((error: unknown) => (error instanceof IngotError ? withoutGuessing() : Promise.reject(error)));
}
