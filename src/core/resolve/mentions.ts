/** All on which the rows of a query rest, found without binding it. Unlike the IR, this serves any query that parses. */
import { IngotError, type Span } from "../diagnostic.js";
import { digest } from "../fingerprint.js";
import type { CallMention } from "../syntax/parser.js";
import { splice } from "../syntax/splice.js";
import { isOneOf, significant, wordSet } from "../syntax/tokens.js";
import { closingBracket, isSymbol, isWord, type Token, unquoted } from "../token.js";
import type { Language } from "./oracle.js";

export interface Mentions {
  /** Of its tokens, so comments and layout do not count. */
  readonly code: string;
  readonly tables: readonly (readonly string[])[];
  /** Paths and globs, as they are written. */
  readonly files: readonly string[];
  readonly functions: readonly string[];
  /** Why its rows can change while all those stay as they are. */
  readonly unseen?: string | undefined;
}

const generators = wordSet("range generate_series unnest repeat repeat_row json_each json_tree");
const fileReaders = wordSet(
  `read_csv read_csv_auto read_parquet parquet_scan read_json read_json_auto read_json_objects read_json_objects_auto
  read_ndjson read_ndjson_auto read_ndjson_objects read_text read_blob`,
);

/** These need no parentheses. */
const volatileWords = wordSet(
  `current_date current_time current_timestamp localtime localtimestamp current_user current_role current_catalog
  current_schema session_user tablesample`,
);
const catalogReaders = wordSet("show describe desc summarize");

const isUnseenWord = (tokens: readonly Token[], at: number): boolean =>
  isOneOf(tokens[at], volatileWords) ||
  (isWord(tokens[at], "sample") && isWord(tokens[at - 1], "using")) ||
  (isOneOf(tokens[at], catalogReaders) && (at === 0 || isSymbol(tokens[at - 1], "(")));

/** The first argument of the call whose name is at `at`, if that is a path or a list of them, written out. */
function pathsAt(tokens: readonly Token[], at: number): string[] | undefined {
  const last = isSymbol(tokens[at + 2], "[") ? closingBracket(tokens, at + 2) : at + 2;
  const parts = tokens.slice(at + 2, last + 1).filter(({ kind, text }) => kind !== "symbol" || !"[,]".includes(text));
  const isWhole = isSymbol(tokens[last + 1], ",") || isSymbol(tokens[last + 1], ")");
  return isWhole && parts.every(({ text }) => text.startsWith("'")) ? parts.map(unquoted) : undefined;
}

async function doubtOf({ name, inFrom, arity }: CallMention, { oracle }: Language): Promise<string | undefined> {
  if (inFrom) return generators.has(name) || fileReaders.has(name) ? undefined : `it reads ${name}()`;
  if (oracle.isVolatile(name, arity)) return `${name}() can differ from one run to the next`;
  return (await oracle.isBuiltIn(name, false)) ? undefined : `${name}() is a macro or an extension's function`;
}

export async function mentions(sql: Span, language: Language): Promise<Mentions> {
  const tokens = significant(await language.parser.tokenize(sql));
  const code = digest(tokens.map(({ text }) => text));
  const parsed = await language.parser.parse(splice(sql)).catch((error: unknown) => {
    if (!(error instanceof IngotError)) throw error;
  });
  if (!parsed) return { code, tables: [], files: [], functions: [], unseen: "ingot cannot parse its SQL" };

  const calls = [
    ...new Map(parsed.calls().map((call) => [`${call.inFrom} ${call.name} ${call.arity}`, call])).values(),
  ];
  const paths = tokens.flatMap((token, at) =>
    fileReaders.has(unquoted(token).toLowerCase()) && isSymbol(tokens[at + 1], "(") ? [pathsAt(tokens, at)] : [],
  );
  const word = tokens.find((_, at) => isUnseenWord(tokens, at));
  const doubts = [
    word && `${word.text.toUpperCase()} can differ from one run to the next`,
    parsed.hasUnplacedTable() ? "it names a table outside FROM" : undefined,
    paths.includes(undefined) ? "it computes the path of a file" : undefined,
    ...(await Promise.all(calls.map((call) => doubtOf(call, language)))),
  ];
  return {
    code,
    tables: [...new Map(parsed.tables.map(({ path }) => [JSON.stringify(path), path])).values()],
    files: [...parsed.files(), ...paths.flatMap((each) => each ?? [])],
    functions: calls.map(({ name }) => name),
    unseen: doubts.find(Boolean),
  };
}
