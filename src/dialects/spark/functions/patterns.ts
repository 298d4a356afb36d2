/** LIKE, GLOB and regular expressions. */

import { not } from "../../../core/ir/build.js";
import type { Expr } from "../../../core/ir/nodes.js";
import {
  array,
  bool,
  concat,
  given,
  lift,
  matches,
  share,
  spark,
  str,
  struct,
  texts,
  textValue,
  unable,
  unknown,
  when,
} from "../native.js";
import { type Area, constantNumber, constantText, type Rule, refuse } from "../rule.js";
import { innerTypes } from "../types.js";
import { literalPattern, type Pattern, translatePattern } from "../values/regex.js";
import { byteCharacters, lowerCase, splitCharacters } from "../values/strings.js";

/** Spark's escape character is the backslash, and it may only stand before a wildcard or itself. */
function likePattern(pattern: Expr, escapeCharacter: string): Expr {
  const written = textValue(pattern);
  if (written === undefined && escapeCharacter === "") return str("replace", pattern, "\\", "\\\\");
  const escaped = escapeCharacter === "" ? "(?!)" : literalPattern(escapeCharacter).replace(/\\([&-])/, "$1");
  if (written === undefined) return refuse("a pattern with ESCAPE that is not a constant");
  return lift(
    written.replace(new RegExp(`${escaped}(.?)|\\\\`, "gsu"), (_, char = "\\") => {
      if (char === "") refuse("a pattern that ends in its escape character");
      return "%_\\".includes(char) ? `\\${char}` : char;
    }),
  );
}

const like =
  (ignoresCase: boolean, isNegated: boolean): Rule =>
  (_, text, pattern, escapeCharacter?: Expr) => {
    const fold = (value: Expr): Expr => (ignoresCase ? lowerCase(value) : value);
    const test = bool(
      "like",
      fold(text),
      fold(likePattern(pattern, escapeCharacter ? constantText(escapeCharacter, "an escape character") : "")),
    );
    return isNegated ? not(test) : test;
  };

/** GLOB matches bytes, so `?` is one byte. */
const glob: Rule = (_, text, pattern) => {
  const written = Buffer.from(constantText(pattern, "a pattern")).toString("latin1");
  const java = written.replace(/\[(!?)(\]?[^\]\\]*)\]|\\?./gs, (piece, negated?: string, members?: string) => {
    if (members) return `[${negated && "^"}${members.replace(/[[\]^&]/g, "\\$&")}]`;
    if (piece === "[" || piece === "\\" || members === "")
      refuse(`the pattern '${constantText(pattern, "a pattern")}'`);
    return piece === "*" ? ".*" : piece === "?" ? "." : literalPattern(piece.slice(-1));
  });
  return matches(byteCharacters(text), `(?s)\\A${java}\\z`);
};

const optionsOf = (options: Expr | undefined): string => (options ? constantText(options, "a list of options") : "");
const patternOf = (pattern: Expr, options?: Expr): Pattern =>
  translatePattern(constantText(pattern, "a regular expression"), optionsOf(options));

/** After an empty match Java moves on by one UTF-16 unit, which can be half a character. */
const atCharacters = ({ java, matchesEmpty }: Pattern): string =>
  matchesEmpty ? `(?![\\uDC00-\\uDFFF])${java}` : java;

function replacementOf(replacement: Expr, { groups }: Pattern, firstGroup: number): Expr {
  const written = textValue(replacement);
  if (written === undefined) {
    return share([replacement], (text) =>
      when(
        bool("contains", text, "\\"),
        unable("", "take a backslash in a computed replacement: ", text),
        str("regexp_replace", text, "[$\\d]", "\\\\$0"),
      ),
    );
  }
  // A digit is escaped so that it cannot lengthen the number of a group before it.
  return lift(
    written.replace(/\\(.?)|[$\d]/gs, (piece, escaped?: string) => {
      if (escaped === undefined) return `\\${piece}`;
      if (escaped === "\\") return piece;
      return /\d/.test(escaped) && Number(escaped) <= groups
        ? `$${firstGroup + Number(escaped)}`
        : refuse(`the replacement '${written}'`);
    }),
  );
}

const replace: Rule = (_, text, source, replacement, options?: Expr) => {
  const pattern = patternOf(source, options);
  if (!optionsOf(options).includes("g")) {
    return str(
      "regexp_replace",
      text,
      `\\A((?s:.*?))(${pattern.java})`,
      concat("$1", replacementOf(replacement, pattern, 2)),
    );
  }
  // RE2 skips an empty match that touches the match before it.
  const java = pattern.matchesEmpty ? `(?>${atCharacters(pattern)})(?:(?!\\G)|\\A)` : pattern.java;
  return str("regexp_replace", text, java, replacementOf(replacement, pattern, 0));
};

const extract: Rule = (call, source, written, group?: Expr, options?: Expr) => {
  const givesOptions = group?.type.kind === "VARCHAR";
  const { java, groups } = patternOf(written, givesOptions ? group : options);
  const groupOf = (text: Expr, n: number): Expr =>
    n > groups ? given([text], lift("")) : str("regexp_extract", text, java, n);
  const { type } = call;
  if (type.kind === "STRUCT")
    return share([source], (text) =>
      given([text], struct(type.fields.map(({ name }, i) => [name, groupOf(text, i + 1)]))),
    );
  return groupOf(source, group && !givesOptions ? constantNumber(group, "a group") : 0);
};

const extractAll: Rule = (call, text, source, group?: Expr, options?: Expr) => {
  const pattern = patternOf(source, options);
  const every = (whole: Expr, n: number): Expr =>
    pattern.optionalGroups.includes(n) || n < 0 || n > pattern.groups
      ? refuse("regexp_extract_all of a group that a match may leave out")
      : texts("regexp_extract_all", whole, atCharacters(pattern), n);
  const [element] = innerTypes(call.type);
  if (element?.kind !== "STRUCT") return every(text, group ? constantNumber(group, "a group") : 0);
  return share([text], (whole) => spark("arrays_zip", unknown, ...element.fields.map((_, i) => every(whole, i + 1))));
};

const split: Rule = (_, text, source, options?: Expr) => {
  if (textValue(source) === "") return splitCharacters(text);
  const { java, matchesEmpty } = patternOf(source, options);
  return matchesEmpty
    ? refuse("splitting at a pattern that can match nothing", "Use + in place of *.")
    : texts("split", text, java);
};

export const patterns: Area = {
  title: "Patterns",
  rules: {
    "~~ like_escape": like(false, false),
    "!~~ not_like_escape": like(false, true),
    "~~* ilike_escape": like(true, false),
    "!~~* not_ilike_escape": like(true, true),
    "~~~": glob,
    regexp_matches: (_, text, pattern, options?: Expr) => matches(text, patternOf(pattern, options).java),
    regexp_full_match: (_, text, pattern, options?: Expr) => matches(text, `\\A${patternOf(pattern, options).java}\\z`),
    regexp_replace: replace,
    regexp_extract: extract,
    regexp_extract_all: extractAll,
    regexp_escape: (_, text) =>
      str("replace", str("regexp_replace", text, "[\\x01-\\x7F&&\\W]", "\\\\$0"), "\0", "\\x00"),
  },
  nullAware: {
    "string_split_regex str_split_regex regexp_split_to_array": (call, text, pattern, options?: Expr) =>
      pattern.type.kind === "NULL"
        ? given([text], array(text))
        : split(call, text, pattern, ...(options ? [options] : [])),
  },
  limits: [
    "Regular expressions, GLOB patterns and patterns with ESCAPE must be constants.",
    "A regular expression may not use `\\C`, the flag `U`, or a loop over something that can match nothing.",
    "`regexp_extract_all` takes no optional group, and a split no pattern that can match nothing.",
  ],
};
