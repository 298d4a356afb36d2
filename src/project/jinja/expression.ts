/** The one place that knows @huggingface/jinja: it parses the inside of a tag. Its tree is not exported, so it is spelled out here. */
import { parse, tokenize } from "@huggingface/jinja";
import { limits } from "../../core/limits.js";
import { TemplateFault } from "./values.js";

interface Name {
  readonly type: "Identifier";
  readonly value: string;
}

export interface Call {
  readonly type: "CallExpression";
  readonly callee: Expression;
  readonly args: readonly Argument[];
}

export interface Slice {
  readonly type: "SliceExpression";
  readonly start?: Expression;
  readonly stop?: Expression;
  readonly step?: Expression;
}

export type Argument =
  | Expression
  | { readonly type: "KeywordArgumentExpression"; readonly key: Name; readonly value: Expression }
  | { readonly type: "SpreadExpression"; readonly argument: Expression }
  | { readonly type: "KeywordSpreadExpression"; readonly argument: Expression };

interface Operator {
  readonly value: string;
}

export type Expression =
  | Name
  | Call
  | { readonly type: "IntegerLiteral" | "FloatLiteral"; readonly value: number }
  | { readonly type: "StringLiteral"; readonly value: string }
  | { readonly type: "ArrayLiteral" | "TupleLiteral"; readonly value: readonly Expression[] }
  | { readonly type: "ObjectLiteral"; readonly value: ReadonlyMap<Expression, Expression> }
  | {
      readonly type: "MemberExpression";
      readonly object: Expression;
      readonly property: Expression | Slice;
      readonly computed: boolean;
    }
  | {
      readonly type: "BinaryExpression";
      readonly operator: Operator;
      readonly left: Expression;
      readonly right: Expression;
    }
  | { readonly type: "UnaryExpression"; readonly operator: Operator; readonly argument: Expression }
  | { readonly type: "FilterExpression"; readonly operand: Expression; readonly filter: Expression }
  | { readonly type: "SelectExpression"; readonly lhs: Expression; readonly test: Expression }
  | {
      readonly type: "Ternary";
      readonly condition: Expression;
      readonly trueExpr: Expression;
      readonly falseExpr: Expression;
    };

type Token = ReturnType<typeof tokenize>[number];

const token = (type: Token["type"], value: string): Token => ({ type, value });
const isName = (found: Token | undefined, ...names: string[]): boolean =>
  found?.type === "Identifier" && names.includes(found.value);
const keywords = ["and", "or", "not", "in", "is", "if", "else"];

/** Names that no template can spell: the builder of tuples, and the prefix that makes a test a filter. */
export const tupleBuilder = "(,)";
export const testPrefix = "is ";

/** Respells the literals that Python reads and the library does not: `"\d"`, `1e3`, `1_000` and ints past 2^53. */
function respellLiterals(source: string): string {
  return source.replace(
    /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?<![\w.])\d[\d_]*(?:\.\d+)?(?:e[-+]?\d+)?/gis,
    (literal) => {
      if (literal.startsWith("'") || literal.startsWith('"')) {
        return literal
          .replaceAll("\r\n", "\n")
          .replace(/\\(.)/gs, (pair, next) =>
            next === "\n" ? "" : "ntrbfvxu'\"\\".includes(next) ? pair : `\\${pair}`,
          );
      }
      const digits = literal.replaceAll("_", "");
      if (/e/i.test(digits)) return `("${digits}"|float)`;
      return digits.length > 15 && !digits.includes(".") ? `("${digits}"|int)` : digits;
    },
  );
}

function closingOf(tokens: readonly Token[], open: number): number {
  let depth = 0;
  for (let at = open; at < tokens.length; at++) {
    const type = tokens[at]?.type ?? "";
    if (type.startsWith("Open") && ++depth > limits.nesting) throw new RangeError("too deep");
    if (type.startsWith("Close") && --depth === 0) return at;
  }
  return tokens.length;
}

/** The end of the argument of `x is sameas y`, which has no parentheses. */
function bareArgumentEnd(tokens: readonly Token[], from: number): number {
  const first = tokens[from];
  const starts = ["Identifier", "StringLiteral", "NumericLiteral", "OpenSquareBracket", "OpenCurlyBracket"];
  if (!first || !starts.includes(first.type) || isName(first, ...keywords)) return from;
  let end = first.type.startsWith("Open") ? closingOf(tokens, from) + 1 : from + 1;
  for (
    let next = tokens[end]?.type;
    next === "Dot" || next === "OpenParen" || next === "OpenSquareBracket";
    next = tokens[end]?.type
  ) {
    end = next === "Dot" ? end + 2 : closingOf(tokens, end) + 1;
  }
  return end;
}

/** The library's tests take no arguments and its tuples need two items, so both become calls. */
function widenGrammar(tokens: Token[]): Token[] {
  for (let at = 0; at < tokens.length; at++) {
    const [previous, current] = [tokens[at - 1], tokens[at]];
    if (isName(current, "is") && previous?.type !== "Dot") {
      const words = tokens.slice(at, at + (isName(tokens[at + 1], "not") ? 3 : 2)).map(({ value }) => value);
      tokens.splice(at, words.length, token("Pipe", "|"), token("Identifier", words.join(" ")));
      const end = bareArgumentEnd(tokens, at + 2);
      if (end > at + 2) {
        tokens.splice(end, 0, token("CloseParen", ")"));
        tokens.splice(at + 2, 0, token("OpenParen", "("));
      }
    } else if (current?.type === "OpenParen") {
      const isCall =
        previous?.type.startsWith("Close") || (previous?.type === "Identifier" && !isName(previous, ...keywords));
      const close = closingOf(tokens, at);
      if (!isCall && (close === at + 1 || tokens[close - 1]?.type === "Comma")) {
        tokens.splice(at, 0, token("Identifier", tupleBuilder));
      }
    }
  }
  return tokens;
}

const parsed = new Map<string, Expression>();

/** `a, b` is a tuple. */
export function parseExpression(source: string): Expression {
  const known = parsed.get(source);
  if (known) return known;
  let body: readonly unknown[] = [];
  try {
    if (source.trim()) body = parse(widenGrammar(tokenize(`{{ (${respellLiterals(source)}) }}`))).body;
  } catch {
    // The library's messages speak of its token types; the caret under the tag says more.
  }
  if (body.length !== 1) {
    const help = source.includes("{{")
      ? "Inside a tag, write names without {{ }}."
      : "Check its brackets, quotes and commas.";
    throw new TemplateFault("This is not a Jinja expression.", help, "template-syntax");
  }
  const expression = body[0] as Expression;
  parsed.set(source, expression);
  return expression;
}

/** `a, b=1` as it would stand in a call. */
export const parseArguments = (source: string): readonly Argument[] => (parseExpression(`_(${source})`) as Call).args;
