import { textOf } from "../../../core/diagnostic.js";
import { memoized } from "../../../core/memo.js";
import { splice } from "../../../core/syntax/splice.js";
import type { Token, Tokenize } from "../../../core/token.js";
import type { Scratch } from "../scratch.js";
import { offsetsOf } from "./offsets.js";
import { checkSize } from "./size.js";

function kindOf(type: string, text: string): Token["kind"] {
  switch (type) {
    case "COMMENT":
      return "comment";
    case "OPERATOR":
    case "TERMINATOR":
      return "symbol";
    case "NUMBER_LITERAL":
      // The dot of a qualified name is reported as a number.
      return text === "." ? "symbol" : "number";
    default:
      return type === "STRING_LITERAL" ? "string" : "word";
  }
}

/**
 * `sql_tokenize` also matches the grammar, to tell tables from columns, in time that doubles with each nested call.
 * Text that starts like this fails to match at once, and is only cut into tokens.
 */
const NO_MATCH = ")\n";

export function createTokenizer(scratch: Scratch): Tokenize {
  const scan = memoized(async (source: string) => {
    const rows = await scratch.rows("SELECT start, token_type, word FROM sql_tokenize($1::VARCHAR)", NO_MATCH + source);
    const offsetAt = offsetsOf(source);
    return rows
      .slice(1)
      .map(([byte, type, word]) => ({
        offset: offsetAt(Number(byte) - NO_MATCH.length),
        type: String(type),
        text: String(word),
      }))
      .filter(({ text }) => text !== "");
  });
  return async (sql) => {
    checkSize(splice(sql));
    return (await scan(textOf(sql))).map(({ offset, type, text }) => {
      const start = sql.start + offset;
      const span = { file: sql.file, start, end: start + text.length };
      return { kind: kindOf(type, text), text, keyword: type === "KEYWORD", span };
    });
  };
}
