/** `toyaml`. Packages compare and store its text, so it is laid out, quoted and folded as PyYAML does. */
import { codeOf, compare, isAbsent, str, typeName, type Value } from "../../jinja/index.js";

const width = 80;

/** Text that would be read back as another type. */
const notText =
  /^(?:~|null|Null|NULL|[yY]es|YES|[nN]o|NO|[tT]rue|TRUE|[fF]alse|FALSE|[oO]n|ON|[oO]ff|OFF|=|<<|[-+]?(?:0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(?::[0-5]?\d)*|\d[\d_]*(?::[0-5]?\d)*\.[\d_]*(?:[eE][-+]\d+)?|\.(?:inf|Inf|INF))|\.\d[\d_]*(?:[eE][-+]\d+)?|\.(?:nan|NaN|NAN)|\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?(?:[Tt]| +)\d\d?:\d\d:\d\d(?:\.\d*)?(?: *(?:Z|[-+]\d\d?(?::\d\d)?))?)$/;
const notPlain = /^(?:$|---|\.\.\.|[#,[\]{}&*!|>'"%@` ]|[-?:](?: |$))|: | #|[: ]$|\n/;
const needsEscapes = /[^\n -~]| \n|\n /;
const escapes: Readonly<Record<string, string>> = {
  "\0": "\\0",
  "\t": "\\t",
  "\n": "\\n",
  "\r": "\\r",
  '"': '\\"',
  "\\": "\\\\",
};

/** Breaks the line at a single space once it is too long. `column` is where the text starts. */
function folded(text: string, column: number, margin: string): string {
  let line = column;
  return text.replace(/\n+| +|[^\n ]+/g, (piece, at) => {
    const isInside = at > 1 && at < text.length - 2;
    const isBreak = piece[0] === "\n" || (piece === " " && line > width && (isInside || text[0] !== "'"));
    line = isBreak ? margin.length : line + piece.length;
    return isBreak ? `${piece.replace(" ", "")}\n${margin}` : piece;
  });
}

function doubleQuoted(text: string, column: number, margin: string): string {
  const characters = [...text];
  let [result, line] = ['"', column + 1];
  let afterEscape = false;
  for (const [at, character] of characters.entries()) {
    const isEscaped = /[^ -~]|["\\]/u.test(character);
    const shown = isEscaped
      ? (escapes[character] ?? codeOf(character).replace(/(?<=..)\w+/, (hex) => hex.toUpperCase()))
      : character;
    // A line may end before a space, or after an escape.
    if (at > 0 && at < characters.length - 1 && (character === " " || (afterEscape && !isEscaped)) && line > width) {
      const lead = margin + (character === " " ? "\\" : "");
      [result, line] = [`${result}\\\n${lead}`, lead.length];
    }
    [result, line, afterEscape] = [result + shown, line + shown.length, isEscaped];
  }
  return `${result}"`;
}

function scalarText(value: Value, column: number, margin: string): string {
  if (isAbsent(value) || typeof value === "boolean") return isAbsent(value) ? "null" : String(value);
  if (typeof value === "number")
    return str(value)
      .replace(/^(-?\d+)e/, "$1.0e")
      .replace(/inf|nan/, ".$&");
  if (["int", "Decimal", "date", "datetime"].includes(typeName(value))) return str(value);
  const text = str(value);
  if (needsEscapes.test(text)) return doubleQuoted(text, column, margin);
  const isPlain = !notText.test(text) && !notPlain.test(text);
  return folded(isPlain ? text : `'${text.replaceAll("'", "''")}'`, column, margin);
}

const isBlock = (value: Value): boolean =>
  Array.isArray(value) ? value.length > 0 : value instanceof Map && value.size > 0;

export function yamlText(whole: Value, sortKeys: boolean): string {
  /** `margin` is that of the value's own further lines. */
  function text(value: Value, column: number, margin: string): string {
    if (Array.isArray(value) && value.length > 0)
      return value.map((item) => `- ${text(item, margin.length + 2, `${margin}  `)}`).join(`\n${margin}`);
    if (!(value instanceof Map)) return Array.isArray(value) ? "[]" : scalarText(value, column, margin || "  ");
    const entries = sortKeys ? [...value].sort(([a], [b]) => compare(a, b)) : [...value];
    const lines = entries.map(([key, item]) => {
      const head = `${scalarText(key, -Infinity, margin)}:`;
      const inner = isBlock(item) && Array.isArray(item) ? margin : `${margin}  `;
      return `${head}${isBlock(item) ? `\n${inner}` : " "}${text(item, margin.length + head.length + 1, inner)}`;
    });
    return lines.join(`\n${margin}`) || "{}";
  }
  const body = text(whole, 0, "");
  // A document of one plain scalar has a mark at its end.
  return isBlock(whole) || /^['"[{]/.test(body) ? `${body}\n` : `${body}\n...\n`;
}
