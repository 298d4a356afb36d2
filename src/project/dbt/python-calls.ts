/** The `dbt.ref`, `dbt.source` and `dbt.config` calls of a Python model. They are read with no Python, and never run. */
import { failure, type Span } from "../../core/diagnostic.js";
import { call, type Environment, own, renderValue, tuple, type Value } from "../jinja/index.js";
import { templateAt } from "./builtins.js";

export interface DbtCall {
  readonly name: string;
  readonly args: readonly Value[];
  readonly keywords: ReadonlyMap<string, Value>;
  readonly span: Span;
}

interface Token {
  readonly text: string;
  readonly start: number;
  /** Of a string: the letters before it, and what stands between its quotes. */
  readonly prefix?: string | undefined;
  readonly body?: string | undefined;
}

const lexeme =
  /#.*|\\\r?\n|(?<prefix>[rbfu]{0,2})(?<quote>"""|'''|"|')(?<body>(?:\\[\s\S]|[^\\])*?)\k<quote>|(?:\d[\d_]*\.?|\.\d)[\d_]*(?:e[+-]?\d+)?|[\p{L}_][\p{L}\p{N}_]*|\S/giu;

/** The fields of an f-string are code, so their tokens follow it. */
function tokensOf(text: string, offset = 0): Token[] {
  return [...text.matchAll(lexeme)].flatMap(({ 0: found, index, groups = {} }): Token[] => {
    if (/^[#\\]/.test(found)) return [];
    const { prefix = "", quote = "", body } = groups;
    const token = { text: found, start: offset + index, prefix: prefix.toLowerCase(), body };
    const fields = /f/i.test(prefix) ? [...(body ?? "").matchAll(/\{[^{}]*\}/g)] : [];
    const inner = token.start + prefix.length + quote.length;
    return [token, ...fields.flatMap((field) => tokensOf(field[0], inner + field.index))];
  });
}

const escapes: Readonly<Record<string, string>> = {
  n: "\n",
  t: "\t",
  r: "\r",
  "\n": "",
  "\\": "\\",
  "'": "'",
  '"': '"',
};
const constants: Readonly<Record<string, Value>> = { True: true, False: false, None: null };

const textOfString = ({ prefix, body = "" }: Token): string =>
  prefix?.includes("r")
    ? body
    : body.replace(/\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[\s\S])/g, (whole, code: string) =>
        code.length > 1 ? String.fromCodePoint(Number.parseInt(code.slice(1), 16)) : (own(escapes, code) ?? whole),
      );

/** The call whose name is the token at `first`. */
function readCall(code: Span, tokens: readonly Token[], first: number): DbtCall {
  const name = tokens[first]?.text ?? "";
  const placeAt = (index: number): Span => {
    const start = (tokens[index] ?? tokens[first])?.start ?? 0;
    return { file: code.file, start, end: start };
  };
  let at = first + 2;
  const notLiteral = (): Error =>
    failure({
      code: "python-not-literal",
      message: `The arguments of dbt.${name} must be literals, since they are read before the model runs.`,
      help: "Write the text, number, list or dictionary in the call itself.",
      span: placeAt(at),
    });
  const skip = (text: string): boolean => tokens[at]?.text === text && ++at > 0;

  function until<T>(end: string, item: () => T): T[] {
    const items: T[] = [];
    while (!skip(end)) {
      items.push(item());
      if (!skip(",") && tokens[at]?.text !== end) throw notLiteral();
    }
    return items;
  }

  function pair(): [Value, Value] {
    const key = literal();
    if (!skip(":")) throw notLiteral();
    return [key, literal()];
  }

  function literal(): Value {
    if (skip("[")) return until("]", literal);
    if (skip("{")) return new Map(until("}", pair));
    if (skip("(")) {
      const items = until(")", literal);
      return items.length === 1 && tokens[at - 2]?.text !== "," ? (items[0] ?? null) : tuple(items);
    }
    const strings: string[] = [];
    for (let next = tokens[at]; next?.body !== undefined && !next.prefix?.includes("f"); next = tokens[++at])
      strings.push(textOfString(next));
    if (strings.length > 0) return strings.join("");
    const word = (skip("-") ? "-" : "") + (tokens[at]?.text ?? "");
    const digits = /^-?\.?\d/.test(word) ? word.replaceAll("_", "") : undefined;
    const value =
      digits === undefined ? own(constants, word) : /^-?\d+$/.test(digits) ? BigInt(digits) : Number(digits);
    if (value === undefined) throw notLiteral();
    at++;
    return value;
  }

  const [args, keywords] = [[] as Value[], new Map<string, Value>()];
  until(")", () => {
    const key = tokens[at + 1]?.text === "=" ? tokens[at]?.text : undefined;
    if (key === undefined) return args.push(literal());
    at += 2;
    return keywords.set(key, literal());
  });
  return { name, args, keywords, span: placeAt(first - 2) };
}

export function dbtCalls(code: Span): DbtCall[] {
  const tokens = tokensOf(code.file.text);
  const startsCall = (at: number): boolean =>
    tokens[at]?.text === "dbt" &&
    tokens[at - 1]?.text !== "." &&
    /^\.(ref|source|config)\($/.test([1, 2, 3].map((ahead) => tokens[at + ahead]?.text).join(""));
  return tokens.flatMap((_, at) => (startsCall(at) ? readCall(code, tokens, at + 2) : []));
}

/** Makes the call as a template would, so that a project's own `ref` is used and a mistake is shown at its place. */
export function evaluateCall({ name, args, keywords, span }: DbtCall, environment: Environment): Value {
  const made = (): Value => call(environment.lookUp(name) ?? null, args, keywords);
  return renderValue(templateAt("{{ made() }}", span), { ...environment, lookUp: () => made });
}

export const isPython = ({ span }: { readonly span: Span }): boolean => /\.py$/i.test(span.file.path);

/** Rendering a Python model makes its calls, and gives its code as it is. */
export const fromPython = (code: Span): { readonly span: Span; render(environment: Environment): Span } => ({
  span: { ...code, end: 0 },
  render(environment) {
    for (const each of dbtCalls(code)) evaluateCall(each, environment);
    return code;
  },
});
