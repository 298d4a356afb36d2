/** Jinja's grammar of expressions, with its own order of operators: `~` binds tighter than `+`, and a sign than `**`. */
import { limits } from "../../core/limits.js";
import { notAnExpression, type Token, tokensOf } from "./tokens.js";
import { own, type Value } from "./values.js";

export interface Argument {
  /** A keyword, or "*" and "**" for a list and a dict that are spread. */
  readonly key?: string | undefined;
  readonly value: Expression;
}

interface Applied {
  readonly name: string;
  readonly operand: Expression;
  readonly args: readonly Argument[];
}

export type Expression =
  | { readonly kind: "name"; readonly name: string }
  | { readonly kind: "constant"; readonly value: Value }
  | { readonly kind: "list" | "tuple"; readonly items: readonly Expression[] }
  | { readonly kind: "dict"; readonly pairs: readonly (readonly [Expression, Expression])[] }
  | { readonly kind: "attribute"; readonly owner: Expression; readonly name: string }
  | { readonly kind: "item"; readonly owner: Expression; readonly key: Expression }
  | { readonly kind: "slice"; readonly owner: Expression; readonly bounds: readonly (Expression | undefined)[] }
  | { readonly kind: "call"; readonly callee: Expression; readonly args: readonly Argument[] }
  | (Applied & { readonly kind: "filter" | "test" })
  | { readonly kind: "unary"; readonly operator: string; readonly operand: Expression }
  | { readonly kind: "binary"; readonly operator: string; readonly left: Expression; readonly right: Expression }
  | { readonly kind: "compare"; readonly first: Expression; readonly rest: readonly (readonly [string, Expression])[] }
  | {
      readonly kind: "choice";
      readonly test: Expression;
      readonly yes: Expression;
      readonly no?: Expression | undefined;
    };

const constants: Readonly<Record<string, Value>> = {
  ...{ true: true, false: false, none: null },
  ...{ True: true, False: false, None: null },
};

/** From the loosest to the tightest. */
const arithmetic = [["+", "-"], ["~"], ["*", "/", "//", "%"], ["**"]];
const comparisons = ["==", "!=", "<", "<=", ">", ">=", "in"];

class Parser {
  private readonly tokens: readonly Token[];
  private at = 0;
  private depth = 0;

  constructor(private readonly source: string) {
    this.tokens = tokensOf(source);
  }

  /** `a, b` is a tuple, and so is `a,`. */
  sequence(close?: string): Expression {
    const first = this.expression();
    if (!this.take(",")) return this.closing(close, first);
    return { kind: "tuple", items: [first, ...this.listUpTo(close, () => this.expression())] };
  }

  private sees(text: string | undefined, ahead = 0): boolean {
    return this.tokens[this.at + ahead]?.text === text;
  }

  private take(...texts: readonly string[]): string | undefined {
    const text = this.tokens[this.at]?.text;
    return text !== undefined && texts.includes(text) ? this.tokens[this.at++]?.text : undefined;
  }

  /** Steps past `text`, or checks for the end if there is none. */
  private closing<T>(text: string | undefined, result: T): T {
    if (!this.sees(text)) throw notAnExpression(this.source);
    this.at++;
    return result;
  }

  private name(): string {
    const token = this.tokens[this.at++];
    if (token?.kind !== "name") throw notAnExpression(this.source);
    return token.text;
  }

  private listUpTo<T>(close: string | undefined, item: () => T): T[] {
    const items: T[] = [];
    while (!this.sees(close)) {
      items.push(item());
      if (!this.take(",")) break;
    }
    return this.closing(close, items);
  }

  private nested(parse: () => Expression): Expression {
    if (++this.depth > limits.nesting) throw notAnExpression(this.source);
    const result = parse();
    this.depth--;
    return result;
  }

  private expression(): Expression {
    return this.nested(() => {
      let result = this.or();
      while (this.take("if"))
        result = {
          kind: "choice",
          yes: result,
          test: this.or(),
          no: this.take("else") ? this.expression() : undefined,
        };
      return result;
    });
  }

  private chain(operators: readonly string[], operand: () => Expression): Expression {
    let left = operand();
    for (let operator = this.take(...operators); operator; operator = this.take(...operators))
      left = { kind: "binary", operator, left, right: operand() };
    return left;
  }

  private or(): Expression {
    return this.chain(["or"], () => this.chain(["and"], () => this.not()));
  }

  private not(): Expression {
    if (this.take("not")) return { kind: "unary", operator: "not", operand: this.nested(() => this.not()) };
    const [first, rest] = [this.binary(0), [] as [string, Expression][]];
    for (;;) {
      const isNegated = this.sees("not") && this.sees("in", 1) && this.take("not");
      const operator = this.take(...comparisons);
      if (!operator) return rest.length > 0 ? { kind: "compare", first, rest } : first;
      rest.push([isNegated ? "not in" : operator, this.binary(0)]);
    }
  }

  private binary(level: number): Expression {
    const operators = arithmetic[level];
    return operators ? this.chain(operators, () => this.binary(level + 1)) : this.filtered(this.signed());
  }

  private signed(): Expression {
    const operator = this.take("-", "+");
    if (operator) return { kind: "unary", operator, operand: this.nested(() => this.signed()) };
    return this.suffixed(this.primary());
  }

  private primary(): Expression {
    const token = this.tokens[this.at++];
    if (token?.kind === "name") {
      const value = own(constants, token.text);
      return value === undefined ? { kind: "name", name: token.text } : { kind: "constant", value };
    }
    if (token?.kind === "literal") {
      let { value } = token;
      // Strings that stand side by side are one.
      for (let next = this.tokens[this.at]; next?.kind === "literal"; next = this.tokens[++this.at]) {
        if (typeof value !== "string" || typeof next.value !== "string") break;
        value += next.value;
      }
      return { kind: "constant", value };
    }
    if (token?.text === "(") return this.take(")") ? { kind: "tuple", items: [] } : this.sequence(")");
    if (token?.text === "[") return { kind: "list", items: this.listUpTo("]", () => this.expression()) };
    if (token?.text !== "{") throw notAnExpression(this.source);
    const pair = () => [this.closing(":", this.expression()), this.expression()] as const;
    return { kind: "dict", pairs: this.listUpTo("}", pair) };
  }

  private subscript(owner: Expression): Expression {
    const bound = (): Expression | undefined => (this.sees(":") || this.sees("]") ? undefined : this.expression());
    const bounds = [bound()];
    while (bounds.length < 3 && this.take(":")) bounds.push(bound());
    const [key] = bounds;
    if (bounds.length > 1) return this.closing("]", { kind: "slice", owner, bounds });
    if (!key) throw notAnExpression(this.source);
    if (!this.take(",")) return this.closing("]", { kind: "item", owner, key });
    const items = [key, ...this.listUpTo("]", () => this.expression())];
    return { kind: "item", owner, key: { kind: "tuple", items } };
  }

  private suffixed(start: Expression): Expression {
    let owner = start;
    for (let sign = this.take(".", "[", "("); sign; sign = this.take(".", "[", "(")) {
      if (sign === "[") owner = this.subscript(owner);
      else if (sign === "(") owner = { kind: "call", callee: owner, args: this.arguments() };
      else if (this.tokens[this.at]?.kind === "literal") owner = { kind: "item", owner, key: this.primary() };
      else owner = { kind: "attribute", owner, name: this.name() };
    }
    return owner;
  }

  private arguments(): Argument[] {
    return this.listUpTo(")", () => {
      const key = this.sees("=", 1) ? this.closing("=", this.name()) : this.take("*", "**");
      return { key, value: this.expression() };
    });
  }

  /** A test may have one argument without parentheses, as in `x is sameas y`. */
  private test(operand: Expression): Expression {
    const [isNegated, name] = [this.take("not"), this.name()];
    const next = this.tokens[this.at];
    const isBare = next && (next.kind === "sign" ? "[{".includes(next.text) : !/^(else|or|and|if)$/.test(next.text));
    const args = this.take("(") ? this.arguments() : isBare ? [{ value: this.suffixed(this.primary()) }] : [];
    const test: Expression = { kind: "test", name, operand, args };
    return isNegated ? { kind: "unary", operator: "not", operand: test } : test;
  }

  private filtered(start: Expression): Expression {
    let operand = start;
    for (let sign = this.take("|", "is", "("); sign; sign = this.take("|", "is", "(")) {
      if (sign === "is") operand = this.test(operand);
      else if (sign === "(") operand = { kind: "call", callee: operand, args: this.arguments() };
      else operand = { kind: "filter", operand, name: this.name(), args: this.take("(") ? this.arguments() : [] };
    }
    return operand;
  }
}

const parsed = new Map<string, Expression>();

export function parseExpression(source: string): Expression {
  let expression = parsed.get(source);
  if (!expression) {
    expression = new Parser(source).sequence();
    parsed.set(source, expression);
  }
  return expression;
}

/** `a, b=1` as it would stand in a call. */
export function parseArguments(source: string): readonly Argument[] {
  const call = parseExpression(`_(${source})`);
  if (call.kind !== "call") throw notAnExpression(source);
  return call.args;
}
