/** The block structure of a template. Expressions stay text until they are first evaluated, so unused macros cost little. */
import type { Span } from "../../core/diagnostic.js";
import { limits } from "../../core/limits.js";
import { type Piece, scan, syntaxError } from "./scan.js";

export interface Statement {
  /** "text", "output", or the first word of a `{% %}` tag. */
  readonly tag: string;
  /** The text itself, or what follows the tag's first word. */
  readonly head: string;
  readonly span: Span;
  readonly body: readonly Statement[];
  /** What follows `else`. An `elif` is an `if` in here. */
  readonly otherwise: readonly Statement[];
}

export type ParsedTemplate = readonly Statement[];

const blockTags = ["if", "for", "macro", "call", "filter", "with", "block", "autoescape"];
const plainTags = ["set", "do", "print", "break", "continue"];
const none: ParsedTemplate = [];

/** The two sides of `a, b = c`; nothing for the head of a `{% set a %}` block. */
export function assignmentOf(head: string): readonly [string, string] | undefined {
  const match = /^([\p{L}\p{N}_\s,.()]+)=(.*)$/su.exec(head);
  return match ? [match[1] ?? "", match[2] ?? ""] : undefined;
}

function statementOf({ kind, text, span }: Piece): Statement {
  if (kind !== "statement") return { tag: kind, head: text, span, body: none, otherwise: none };
  const [tag = ""] = /^\w*/.exec(text) ?? [];
  // Jinja allows a colon after a block's head, as Python has.
  return { tag, head: text.slice(tag.length).replace(/:$/, "").trim(), span, body: none, otherwise: none };
}

/** `customBlocks` are further tags with an `end` twin, such as dbt's `snapshot`. Rendering skips them. */
export function parseTemplate(source: Span, customBlocks: readonly string[] = []): ParsedTemplate {
  const flat = scan(source).map(statementOf);
  let at = 0;

  /** Reads up to one of `ends`, and past it. */
  function sequence(
    opener: Statement | undefined,
    ends: readonly string[],
    depth: number,
  ): [Statement[], Statement | undefined] {
    const statements: Statement[] = [];
    for (let next = flat[at++]; next; next = flat[at++]) {
      if (ends.includes(next.tag)) return [statements, next];
      statements.push(complete(next, depth, ends[0]));
    }
    if (opener)
      throw syntaxError(`This ${opener.tag} block is never closed.`, opener.span, `Close it with {% ${ends[0]} %}.`);
    return [statements, undefined];
  }

  function complete(statement: Statement, depth: number, awaited: string | undefined): Statement {
    const { tag, head, span } = statement;
    if (depth > limits.nesting)
      throw syntaxError(`Blocks nest more than ${limits.nesting} deep.`, span, "Flatten the template.");
    const isBlock = blockTags.includes(tag) || customBlocks.includes(tag) || (tag === "set" && !assignmentOf(head));
    if (!isBlock) {
      if (tag === "text" || tag === "output" || plainTags.includes(tag)) return statement;
      if (["include", "import", "from", "extends"].includes(tag))
        throw syntaxError(
          `A template cannot ${tag === "from" ? "import" : tag} another file.`,
          span,
          "Call a macro instead.",
        );
      throw syntaxError(
        `Unexpected tag {% ${tag} %}.`,
        span,
        awaited ? `The open block ends with {% ${awaited} %}.` : "Remove it.",
      );
    }
    const middles = tag === "if" ? ["else", "elif"] : tag === "for" ? ["else"] : [];
    const [body, end] = sequence(statement, [`end${tag}`, ...middles], depth + 1);
    if (end?.tag === "elif") return { ...statement, body, otherwise: [complete({ ...end, tag }, depth + 1, awaited)] };
    return {
      ...statement,
      body,
      otherwise: end?.tag === "else" ? sequence(statement, [`end${tag}`], depth + 1)[0] : none,
    };
  }

  return sequence(undefined, [], 0)[0];
}

/** The name in `{% macro name(...) %}` or `{% snapshot name %}`. */
export const blockName = (block: Statement): string => /^\w*/.exec(block.head)?.[0] ?? "";
