/** The words, literals and signs inside a tag. */
import { TemplateFault } from "./values.js";

export type Token =
  | { readonly kind: "name" | "sign"; readonly text: string }
  | { readonly kind: "literal"; readonly text: string; readonly value: string | bigint | number };

export const notAnExpression = (source: string): TemplateFault =>
  new TemplateFault(
    "This is not a Jinja expression.",
    source.includes("{{") ? "Inside a tag, write names without {{ }}." : "Check its brackets, quotes and commas.",
    "template-syntax",
  );

const patterns = [
  /[\p{L}_][\p{L}\p{N}_]*/u,
  /'(?:[^'\\]|\\[\s\S])*'|"(?:[^"\\]|\\[\s\S])*"/,
  // After a dot, digits are an index: `rows.0.1`.
  /(?<!\.)\d[\d_]*(?:\.\d[\d_]*(?:[eE][-+]?\d+)?|[eE][-+]?\d+)/,
  /0[xX][\da-fA-F_]+|0[bB][01_]+|0[oO][0-7_]+|\d[\d_]*/,
  /\*\*|\/\/|[=!<>]=|[-+*/%~<>=()[\]{}.,:|]/,
];
const token = new RegExp(`\\s*(?:${patterns.map(({ source }) => `(${source})`).join("|")})`, "uy");

const controls: Readonly<Record<string, string>> = {
  ...{ n: "\n", t: "\t", r: "\r", a: "\x07", b: "\b", f: "\f", v: "\v" },
  ...{ "\n": "", "\\": "\\", "'": "'", '"': '"' },
};

/** As in Python, a backslash that escapes nothing stays. */
const unescaped = (text: string): string =>
  text
    .replace(/\r\n?/g, "\n")
    .replace(
      /\\(?:(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8})|([0-7]{1,3})|(N\{|.))/gs,
      (whole, hex, octal, next) => {
        if (next === "N{")
          throw new TemplateFault("A character cannot be written by its name.", "Write it as \\u2022.");
        if (next !== undefined) return controls[next] ?? whole;
        return String.fromCodePoint(hex ? Number.parseInt(hex.slice(1), 16) : Number.parseInt(octal, 8));
      },
    );

export function tokensOf(source: string): Token[] {
  const [tokens, end] = [[] as Token[], source.trimEnd().length];
  for (token.lastIndex = 0; token.lastIndex < end; ) {
    const [, name, string, float, int, sign] = token.exec(source) ?? [];
    const number = (float ?? int)?.replaceAll("_", "");
    if (name) tokens.push({ kind: "name", text: name });
    else if (sign) tokens.push({ kind: "sign", text: sign });
    else if (string) tokens.push({ kind: "literal", text: string, value: unescaped(string.slice(1, -1)) });
    else if (number) tokens.push({ kind: "literal", text: number, value: float ? Number(number) : BigInt(number) });
    else throw notAnExpression(source);
  }
  return tokens;
}
