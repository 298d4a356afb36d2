/** All that SQL may read, found without binding it. */
import { IngotError, type Span, wholeFile } from "../diagnostic.js";
import type { CallMention } from "../syntax/parser.js";
import { origin } from "../syntax/splice.js";
import type { Definitions, TableReference } from "./catalog.js";
import { referenceTo } from "./from.js";
import type { Language } from "./oracle.js";
import { read } from "./resolve.js";

export interface Reads {
  /** The names in FROM, through the project's functions and without CTEs. */
  readonly tables: readonly TableReference[];
  /** The names in the text that `query_table` or `query` is given. */
  readonly quoted: readonly (readonly string[])[];
  /** The functions that are not built in, and so may be macros of the target. */
  readonly macros: readonly CallMention[];
  /** `query_table` or `query` is given a value that is computed, so it may read any table. */
  readonly isComputed: boolean;
}

export const noReads: Reads = { tables: [], quoted: [], macros: [], isComputed: false };
export const noDefinitions: Definitions = { functions: [], vars: {} };

export const allReads = (parts: readonly Reads[]): Reads => ({
  tables: parts.flatMap(({ tables }) => tables),
  quoted: parts.flatMap(({ quoted }) => quoted),
  macros: parts.flatMap(({ macros }) => macros),
  isComputed: parts.some(({ isComputed }) => isComputed),
});

/** For `catch`: SQL that does not parse reads nothing. Its mistake is reported when it is bound. */
export function ifUnparsed(error: unknown): Reads {
  if (error instanceof IngotError) return noReads;
  throw error;
}

async function readsOfCall(call: CallMention, language: Language): Promise<Reads> {
  const { name, inFrom, texts, isComputed } = call;
  if (!inFrom || (name !== "query" && name !== "query_table"))
    return (await language.oracle.isBuiltIn(name, inFrom)) ? noReads : { ...noReads, macros: [call] };
  const queries = texts.map((text) => wholeFile("<generated>", name === "query" ? text : `FROM ${text}`));
  const inner = allReads(
    await Promise.all(queries.map((sql) => reads(sql, noDefinitions, language).catch(ifUnparsed))),
  );
  return {
    tables: [],
    quoted: [...inner.tables.map(({ path }) => path), ...inner.quoted],
    macros: inner.macros,
    isComputed: isComputed || inner.isComputed,
  };
}

export async function reads(sql: Span, definitions: Definitions, language: Language): Promise<Reads> {
  const { sql: text, tables, calls } = await read(sql, definitions, language.parser);
  const called = allReads(await Promise.all(calls().map((call) => readsOfCall(call, language))));
  return { ...called, tables: tables.map((table) => referenceTo(table.path, origin(text, table))) };
}
