/** Reads a call of a project's function and matches its arguments to the parameters. */
import { failure, type Span } from "../diagnostic.js";
import type { FunctionParam, SqlFunction } from "../model/project.js";
import { didYouMean } from "../suggest.js";
import { closingBracket, isSymbol, isWord, splitTokens, type Token, unquoted } from "../token.js";
import { findNamed } from "../types.js";
import { spanOf } from "./tokens.js";

export interface WrittenArgument {
  readonly name?: Token | undefined;
  readonly tokens: readonly Token[];
}

export interface WrittenCall {
  readonly args: readonly WrittenArgument[];
  readonly span: Span;
  /** The position after the call and its PASSING clauses. */
  readonly next: number;
}

function closing(tokens: readonly Token[], open: number): number {
  const close = closingBracket(tokens, open);
  if (close >= 0) return close;
  const span = tokens[open]?.span;
  throw failure({ code: "syntax-error", message: "This bracket is never closed.", help: "Close it.", span });
}

/** The call's name starts at `start` and its parenthesis is at `open`. */
export function readCall(tokens: readonly Token[], start: number, open: number): WrittenCall {
  let next = closing(tokens, open) + 1;
  const args = splitTokens(tokens.slice(open + 1, next - 1), ",").map((piece): WrittenArgument => {
    const named = piece.length > 2 && (isSymbol(piece[1], "=>") || isSymbol(piece[1], ":="));
    return named ? { name: piece[0], tokens: piece.slice(2) } : { tokens: piece };
  });
  while (isWord(tokens[next], "passing") && isWord(tokens[next + 2], "as") && isSymbol(tokens[next + 3], "(")) {
    const after = closing(tokens, next + 3) + 1;
    args.push({ name: tokens[next + 1], tokens: tokens.slice(next + 3, after) });
    next = after;
  }
  return { args, span: spanOf(tokens.slice(start, next)), next };
}

/** A parameter that is absent from the result has a default. */
export function matchArguments(callee: SqlFunction, call: WrittenCall): Map<FunctionParam, readonly Token[]> {
  const names = callee.params.map(({ name }) => name);
  const takes = `It takes ${names.join(", ") || "no arguments"}.`;
  const given = new Map<FunctionParam, readonly Token[]>();
  for (const [position, { name, tokens }] of call.args.entries()) {
    const param = name ? findNamed(callee.params, unquoted(name)) : callee.params[position];
    const span = name?.span ?? spanOf(tokens);
    if (!param) {
      const message = name
        ? `${callee.name} has no parameter ${name.text}.`
        : `${callee.name} is given too many arguments.`;
      throw failure({
        code: "unknown-argument",
        message,
        help: (name ? didYouMean(name.text, names) : "") + takes,
        span,
      });
    }
    if (given.has(param)) {
      const message = `The argument ${param.name} of ${callee.name} is given twice.`;
      throw failure({ code: "duplicate-argument", message, help: "Remove one of the two.", span });
    }
    given.set(param, tokens);
  }
  const missing = callee.params.find((param) => !given.has(param) && !param.default);
  if (!missing) return given;
  throw failure({
    code: "missing-argument",
    message: `${callee.name} needs the argument ${missing.name}.`,
    help: `Pass it, as in ${missing.name} => value. ${takes}`,
    span: call.span,
  });
}
