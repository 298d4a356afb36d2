/** What a `.sql` file holds, and the syntax of `smelt.define`, `smelt.extern`, `smelt.check` and `smelt.test`. */
import { failure, type Span, textOf } from "../../core/diagnostic.js";
import { fencesIn, looksLikeYaml, skipComments, subSpan } from "../../core/frontmatter.js";
import type { MockRows, MockValue, UnitTest } from "../../core/model/assertions.js";
import type { Declaration, SqlContent } from "../../core/model/declaration.js";
import type { FunctionParam } from "../../core/model/project.js";
import {
  closingBracket,
  isSymbol,
  isWord,
  splitTokens,
  type Token,
  type Tokenize,
  unquoted,
} from "../../core/token.js";

const usages = {
  define: "smelt.define name(x, y = 1) AS (expression or query)",
  extern: "smelt.extern name(x: Expr<Text>) -> Expr<Text>",
  check: "smelt.check name AS (query)",
  test: "smelt.test name AS (query) PASSING input AS ({column: value}, ...) EXPECT ({column: value}, ...)",
} as const;

type Keyword = keyof typeof usages;

const keywords = Object.keys(usages) as Keyword[];
const prefixes = ["smelt", "ingot"];
const openings = prefixes.flatMap((prefix) => keywords.map((keyword) => `${prefix}.${keyword}`));

/** Only these make a file a script. Anything else is taken for a query, so that a misspelt SELECT is reported. */
const scriptWords = new Set(
  `abort alter analyze attach begin call checkpoint comment commit copy create deallocate delete detach drop end execute
   explain export force grant import insert install load merge pragma prepare reset revoke rollback set start truncate
   update use vacuum`.split(/\s+/),
);

const spanOf = (first: Token, last: Token): Span => ({ ...first.span, end: last.span.end });

/** Reads the tokens of one declaration, or of a part of it, from left to right. */
class Cursor {
  private at = 0;

  constructor(
    private readonly tokens: readonly Token[],
    private readonly usage: string,
    /** Where to point when the tokens run out. */
    private readonly end: Span,
  ) {}

  get next(): Token | undefined {
    return this.tokens[this.at];
  }

  fail(wanted: string): Error {
    const found = this.next ? `, not ${this.next.text.slice(0, 40)}` : "";
    const span = this.next?.span ?? this.end;
    return failure({
      code: "bad-declaration",
      message: `Expected ${wanted} here${found}.`,
      help: `Write ${this.usage}.`,
      span,
    });
  }

  take(text: string): boolean {
    const matches = isWord(this.next, text) || isSymbol(this.next, text);
    if (matches) this.at++;
    return matches;
  }

  expect(text: string): void {
    if (!this.take(text)) throw this.fail(text.toUpperCase());
  }

  name(orString = false): { name: string; span: Span } {
    const token = this.next;
    if (token?.kind !== "word" && !(orString && token?.kind === "string")) throw this.fail("a name");
    this.at++;
    return { name: unquoted(token), span: token.span };
  }

  /** What stands between a pair of brackets. */
  group(open: "(" | "{"): { inner: Cursor; span: Span } {
    const [opener, closing] = [this.next, open === "(" ? ")" : "}"];
    if (!opener || !isSymbol(opener, open)) throw this.fail(open);
    const close = closingBracket(this.tokens, this.at);
    const closer = this.tokens[close];
    if (!closer || !isSymbol(closer, closing)) {
      const help = "Check the brackets and quotes after it.";
      throw failure({ code: "bad-declaration", message: `This ${open} is never closed.`, help, span: opener.span });
    }
    const inner = new Cursor(this.tokens.slice(this.at + 1, close), this.usage, closer.span);
    this.at = close + 1;
    return { inner, span: { ...opener.span, start: opener.span.end, end: closer.span.start } };
  }

  /** The tokens before the first for which `stop` holds. */
  until(stop: (token: Token) => boolean = () => false): readonly Token[] {
    const start = this.at;
    while (this.next && !stop(this.next)) this.at++;
    return this.tokens.slice(start, this.at);
  }

  /** A type, which ends outside all of its own brackets. */
  type(): string {
    let depth = 0;
    const tokens = this.until((token) => {
      if (depth === 0 && (isWord(token, "as") || isSymbol(token, "=") || isSymbol(token, ","))) return true;
      if (token.kind === "symbol" && "<([{".includes(token.text)) depth++;
      if (token.kind === "symbol" && ">)]}".includes(token.text)) depth--;
      return false;
    });
    return textOf(this.covering(tokens, "a type"));
  }

  /** The tokens before the next comma that is outside all brackets. */
  expression(): readonly Token[] {
    let depth = 0;
    return this.until((token) => {
      if (token.kind === "symbol" && "([{".includes(token.text)) depth++;
      if (token.kind === "symbol" && ")]}".includes(token.text)) depth--;
      return depth === 0 && isSymbol(token, ",");
    });
  }

  covering(tokens: readonly Token[], wanted: string): Span {
    const [first, last] = [tokens[0], tokens.at(-1)];
    if (!first || !last) throw this.fail(wanted);
    return spanOf(first, last);
  }

  /** The rest as items between commas; a comma may follow the last. */
  list<T>(item: (cursor: Cursor) => T): T[] {
    const items: T[] = [];
    while (this.next) {
      items.push(item(this));
      if (this.next) this.expect(",");
    }
    return items;
  }
}

function refuseRepeats(named: readonly { readonly name: string; readonly span: Span }[]): void {
  const seen = new Set<string>();
  for (const { name, span } of named) {
    if (seen.has(name.toLowerCase())) {
      throw failure({ code: "bad-declaration", message: `${name} is given twice.`, help: "Keep one of them.", span });
    }
    seen.add(name.toLowerCase());
  }
}

function signature(cursor: Cursor): FunctionParam[] {
  const params = cursor.group("(").inner.list((inner) => ({
    ...inner.name(),
    type: inner.take(":") ? inner.type() : undefined,
    default: inner.take("=") ? inner.covering(inner.expression(), "a default") : undefined,
  }));
  refuseRepeats(params);
  if (cursor.take("-")) {
    cursor.expect(">");
    cursor.type();
  }
  return params.map(({ span: _, ...param }) => param);
}

function body(cursor: Cursor): Span {
  cursor.expect("as");
  const { inner, span } = cursor.group("(");
  if (!inner.next) throw inner.fail("SQL");
  return span;
}

/** An integer is a bigint and a float a number. What is no plain literal stays SQL. */
function mockValue(cursor: Cursor): MockValue {
  const tokens = cursor.expression();
  const sql = textOf(cursor.covering(tokens, "a value"));
  const [first, second] = tokens;
  const signed = isSymbol(first, "-") || isSymbol(first, "+");
  const digits = signed ? second : first;
  if (digits?.kind === "number" && tokens.length === (signed ? 2 : 1)) {
    const text = tokens.map((token) => token.text.replaceAll("_", "")).join("");
    if ([...digits.text].every((character) => "0123456789_".includes(character))) return BigInt(text);
    return Number.isFinite(Number(text)) ? Number(text) : { sql };
  }
  if (!first || second) return { sql };
  if (first.kind === "string" && first.text.startsWith("'")) return unquoted(first);
  if (isWord(first, "null")) return null;
  return isWord(first, "true") || isWord(first, "false") ? isWord(first, "true") : { sql };
}

function rows(cursor: Cursor): MockRows {
  const { inner, span } = cursor.group("(");
  if (["select", "with", "from", "values"].some((word) => isWord(inner.next, word))) return { sql: textOf(span) };
  return inner.list((row) => {
    const cells = row.group("{").inner.list((cell) => {
      const key = cell.name(true);
      cell.expect(":");
      return { ...key, value: mockValue(cell) };
    });
    refuseRepeats(cells);
    return Object.fromEntries(cells.map(({ name, value }) => [name, value]));
  });
}

function mock(cursor: Cursor): UnitTest["mocks"][number] {
  const first = cursor.name();
  const parts = [first];
  while (cursor.take(".")) parts.push(cursor.name());
  const span = { ...first.span, end: (parts.at(-1) ?? first).span.end };
  const names = parts.map(({ name }) => name);
  const prefixed = names.length > 1 && prefixes.includes(names[0]?.toLowerCase() ?? "");
  cursor.expect("as");
  return { input: names.slice(prefixed ? 1 : 0).join("."), span, rows: rows(cursor) };
}

function declaration(keyword: Keyword, cursor: Cursor): Declaration {
  const named = cursor.name();
  switch (keyword) {
    case "define":
      return { kind: "function", ...named, params: signature(cursor), body: body(cursor) };
    case "extern":
      signature(cursor);
      return { kind: "extern", ...named };
    case "check":
      return { kind: "check", ...named, sql: body(cursor) };
    case "test": {
      const sql = body(cursor);
      const mocks = [];
      while (cursor.take("passing")) mocks.push(mock(cursor));
      refuseRepeats(mocks.map(({ input, span }) => ({ name: input, span })));
      cursor.expect("expect");
      return { kind: "test", ...named, sql, mocks, expected: rows(cursor) };
    }
  }
}

/** A model may be named `test` or `check`, so a declaration is told from `FROM smelt.test t` by what precedes it. */
function keywordAt(tokens: readonly Token[], at: number): Keyword | undefined {
  const [before, prefix, dot, word, after] = [-1, 0, 1, 2, 3].map((offset) => tokens[at + offset]);
  const keyword = keywords.find((each) => isWord(word, each));
  if (!keyword || !isSymbol(dot, ".") || !prefixes.some((each) => isWord(prefix, each))) return undefined;
  const isTable =
    isWord(before, "from") || isWord(before, "join") || isWord(before, "passing") || isSymbol(before, ",");
  return isSymbol(after, ".") || (isTable && keyword !== "define") ? undefined : keyword;
}

const opensDeclaration = (text: string, at: number): boolean =>
  openings.some((opening) => text.slice(at, at + opening.length).toLowerCase() === opening);

/** The YAML blocks that stand before declarations, by where the declaration starts, and the text with them blanked. */
function liftSettings(sql: Span): { settings: Map<number, Span>; rest: Span } {
  const text = textOf(sql);
  const settings = new Map<number, Span>();
  const fences = fencesIn(text);
  let [rest, done] = [" ".repeat(sql.start), 0];
  for (const [index, close] of fences.entries()) {
    const open = fences[index - 1];
    if (!open || open.start < done || !looksLikeYaml(text.slice(open.end, close.start))) continue;
    const start = skipComments(text, close.end);
    if (!opensDeclaration(text, start)) continue;
    settings.set(sql.start + start, subSpan(sql, open.end, close.start));
    rest += text.slice(done, open.start) + " ".repeat(close.end - open.start);
    done = close.end;
  }
  return { settings, rest: { ...sql, file: { path: sql.file.path, text: rest + text.slice(done) } } };
}

/** DuckDB reads `>>=` as one operator; here it closes two types and starts a default. */
function singleSymbols(token: Token, file: Span["file"]): Token[] {
  const { start } = token.span;
  if (token.kind !== "symbol") return [{ ...token, span: { ...token.span, file } }];
  return token.text
    .split("")
    .map((text, at) => ({ ...token, text, span: { file, start: start + at, end: start + at + 1 } }));
}

function declarationsIn(tokens: readonly Token[], settings: ReadonlyMap<number, Span>): Declaration[] {
  const starts = tokens.flatMap((token, at) => {
    const keyword = keywordAt(tokens, at);
    return keyword ? [{ at, keyword, span: token.span }] : [];
  });
  const [stray] = tokens.slice(0, starts[0]?.at ?? 0).filter((token) => !isSymbol(token, ";"));
  if (stray) {
    const message = "This file holds both declarations and other SQL.";
    throw failure({ code: "bad-declaration", message, help: "Move this SQL to a file of its own.", span: stray.span });
  }
  return starts.map(({ at, keyword, span }, index) => {
    const own = tokens.slice(at, starts[index + 1]?.at);
    const end = own.at(-1)?.span.end ?? span.end;
    const cursor = new Cursor(own.slice(3, own.findLastIndex((token) => !isSymbol(token, ";")) + 1), usages[keyword], {
      ...span,
      start: end,
      end,
    });
    const declared = declaration(keyword, cursor);
    if (cursor.next) throw cursor.fail("the end of the declaration");
    return { ...declared, settings: settings.get(span.start) };
  });
}

const startsScript = ([first]: readonly Token[]): boolean =>
  first?.kind === "word" && scriptWords.has(first.text.toLowerCase());

/** Most files are one plain query, which shows without a trip to the tokenizer. */
function isPlainQuery(text: string, start: number): boolean {
  const lower = text.slice(start).toLowerCase();
  const semicolon = lower.indexOf(";");
  return (
    ["select", "with", "from", "values", "("].some((word) => lower.startsWith(word)) &&
    (semicolon < 0 || skipComments(lower, semicolon + 1) === lower.length) &&
    !openings.some((opening) => lower.includes(opening))
  );
}

export async function classify(sql: Span, tokenize: Tokenize): Promise<SqlContent> {
  const text = textOf(sql);
  const start = skipComments(text);
  // A dot or a backslash starts a command of the DuckDB or PostgreSQL shell.
  if (start === text.length || ".\\".includes(text.charAt(start))) return { kind: "other" };
  if (isPlainQuery(text, start)) return { kind: "query" };

  const { settings, rest } = liftSettings(sql);
  const tokens = (await tokenize(rest))
    .filter(({ kind }) => kind !== "comment")
    .flatMap((token) => singleSymbols(token, sql.file));
  const declarations = declarationsIn(tokens, settings);
  if (declarations.length > 0) return { kind: "declarations", declarations };
  const statements = splitTokens(tokens, ";");
  return { kind: statements.length === 0 || statements.some(startsScript) ? "other" : "query" };
}
