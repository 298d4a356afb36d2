/** A regular expression of Python's, as one of JavaScript's that matches the same. */
import { TemplateFault } from "../../jinja/index.js";

export const flagBits = { i: 2, m: 8, s: 16, u: 32, x: 64, a: 256 } as const;

export interface Pattern {
  readonly source: string;
  readonly flags: string;
  /** Python's group n is named `g<n>` in `source`, which may have further groups. */
  readonly groupCount: number;
  readonly groupNames: ReadonlyMap<string, number>;
}

const classes: Readonly<Record<string, readonly [unicode: string, ascii: string]>> = {
  d: ["\\p{Nd}", "0-9"],
  w: ["\\p{L}\\p{N}_", "A-Za-z0-9_"],
  s: ["\\s\\x1c-\\x1f\\x85", " \\t-\\r"],
};
const controls: Readonly<Record<string, string>> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
const [textStart, textEnd] = ["(?<![^])", "(?![^])"];

const characterEscape = /^\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|0[0-7]{0,2}|[0-3][0-7]{2}|.)/su;
const quantifier = /^(?:[*+?]|\{(\d*)(,\d*)\}|\{\d+\})([?+]?)/;

const literal = (character: string): string =>
  /\w/.test(character) ? character : `\\u{${character.codePointAt(0)?.toString(16)}}`;
const otherCase = (text: string): string => (text === text.toLowerCase() ? text.toUpperCase() : text.toLowerCase());

function characterOf(written: string): string {
  if (written[0] !== "\\") return written;
  const name = written.slice(1);
  if (/^[xuU]./.test(name)) return String.fromCodePoint(Number.parseInt(name.slice(1), 16));
  if (/^[0-7]/.test(name)) return String.fromCodePoint(Number.parseInt(name, 8));
  if (/^[a-z]$/i.test(name) && !controls[name]) throw new SyntaxError(`${written} means nothing`);
  return controls[name] ?? name;
}

class Translation {
  readonly groupNames = new Map<string, number>();
  groupCount = 0;
  private atomicCount = 0;

  /** JavaScript can ignore case only in the whole of a pattern. For a part, both cases are spelled out. */
  constructor(
    private rest: string,
    private readonly ignoresCase: boolean,
  ) {}

  whole(flags: string): string {
    const source = this.sequence(flags);
    if (this.rest) throw new SyntaxError("a parenthesis is never opened");
    return source;
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    const found = pattern.exec(this.rest);
    if (found) this.rest = this.rest.slice(found[0].length);
    return found;
  }

  private character(): string {
    const [written] = this.take(characterEscape) ?? this.take(/^[^\\]/su) ?? [];
    if (written === undefined) throw new SyntaxError("it ends too soon");
    return characterOf(written);
  }

  /** A lookahead never gives back what it has matched. */
  private atomic(source: string): string {
    const name = `a${this.atomicCount++}`;
    return `(?:(?=(?<${name}>${source}))\\k<${name}>)`;
  }

  private sequence(flags: string): string {
    const pieces: string[] = [];
    while (this.rest && this.rest[0] !== ")") {
      if (this.take(/^\(\?#[^)]*\)/) || (flags.includes("x") && this.take(/^(?:[ \t-\r]+|#[^\n]*)/))) continue;
      const [written, least, most, mode] = this.take(quantifier) ?? [];
      if (written === undefined) pieces.push(this.atom(flags));
      else {
        const count = most ? `{${least || 0}${most}}` : written.slice(0, written.length - (mode?.length ?? 0));
        const repeated = `${pieces.pop() ?? ""}${count}`;
        pieces.push(mode === "+" ? this.atomic(repeated) : repeated + mode);
      }
    }
    return pieces.join("");
  }

  private group(flags: string): string {
    const [, reference] = this.take(/^\?P=(\w+)\)/) ?? [];
    if (reference) return `\\k<g${this.groupNames.get(reference)}>`;
    const [opening = "", name, on = "", off = ""] =
      this.take(/^\?(?:P<(\w+)>|([aimsux]*)(?:-([imsx]+))?:|<?[=!]|>)/) ?? [];
    if (!opening && this.rest[0] === "?") throw new SyntaxError("it has a kind of group that ingot does not support");
    if (off.includes("i") && this.ignoresCase) throw new SyntaxError("ingot does not support (?-i:) under IGNORECASE");
    const number = !opening || name ? ++this.groupCount : undefined;
    if (name && number) this.groupNames.set(name, number);
    const inside = this.sequence([...flags, ...on].filter((flag) => !off.includes(flag)).join(""));
    if (!this.take(/^\)/)) throw new SyntaxError("a parenthesis is never closed");
    if (number) return `(?<g${number}>${inside})`;
    return opening === "?>"
      ? this.atomic(inside)
      : opening.endsWith(":")
        ? `(?:${inside})`
        : `(?:(${opening}${inside}))`;
  }

  private namedClass(flags: string): { readonly members: string; readonly isNegated: boolean } | undefined {
    const [, name] = this.take(/^\\([dws])/i) ?? [];
    const members = classes[name?.toLowerCase() ?? ""]?.[flags.includes("a") ? 1 : 0];
    return members === undefined ? undefined : { members, isNegated: name !== name?.toLowerCase() };
  }

  private range(low: string, high: string, flags: string): string {
    const span = (from: string, to: string): string =>
      from === to ? literal(from) : `${literal(from)}-${literal(to)}`;
    const isCased = /^(\p{Ll}{2}|\p{Lu}{2})$/u.test(low + high) && (otherCase(low) + otherCase(high)).length === 2;
    const isSpelledOut = flags.includes("i") && !this.ignoresCase && isCased;
    return span(low, high) + (isSpelledOut ? span(otherCase(low), otherCase(high)) : "");
  }

  private set(flags: string): string {
    const isNegated = this.take(/^\^/) !== null;
    const [members, complements]: [string[], string[]] = [[], []];
    do {
      const named = this.namedClass(flags);
      if (named) (named.isNegated ? complements : members).push(named.members);
      else {
        const low = this.character();
        members.push(this.range(low, this.take(/^-(?!\])/) ? this.character() : low, flags));
      }
    } while (!this.take(/^\]/));
    if (complements.length === 0) return `[${isNegated ? "^" : ""}${members.join("")}]`;
    const any = [`[${members.join("")}]`, ...complements.map((each) => `[^${each}]`)].join("|");
    return isNegated ? `(?:(?!${any})[^])` : `(?:(?=${any})[^])`;
  }

  private atom(flags: string): string {
    const named = this.namedClass(flags);
    if (named) return `[${named.isNegated ? "^" : ""}${named.members}]`;
    const [, number] = this.take(/^\\(?![0-3][0-7]{2})([1-9]\d?)/) ?? [];
    if (number) return `\\k<g${number}>`;
    const [sign] = this.take(/^(?:[([|.^$]|\\[AZbB])/) ?? [];
    if (sign === undefined) {
      const character = this.character();
      const range = this.range(character, character, flags);
      return range === literal(character) ? range : `[${range}]`;
    }
    if (sign === "(") return this.group(flags);
    if (sign === "[") return this.set(flags);
    const word = `[${classes.w?.[flags.includes("a") ? 1 : 0]}]`;
    const boundary = `(?<=${word})(?!${word})|(?<!${word})(?=${word})`;
    const spelled: Readonly<Record<string, string>> = {
      ".": flags.includes("s") ? "[^]" : "[^\\n]",
      "^": flags.includes("m") ? "(?<![^\\n])" : textStart,
      $: flags.includes("m") ? "(?![^\\n])" : `(?=\\n?${textEnd})`,
      ...{ "\\A": textStart, "\\Z": textEnd, "\\b": `(?:${boundary})`, "\\B": `(?!${boundary})` },
    };
    return spelled[sign] ?? sign;
  }
}

const translated = new Map<string, Pattern>();

function translate(written: string, bits: number): Pattern {
  const [leading = ""] = /^(?:\s*\(\?[aimsux]+\))+/.exec(written) ?? [];
  const flags = Object.entries(flagBits)
    .flatMap(([letter, bit]) => (bits & bit || leading.includes(letter) ? letter : []))
    .join("");
  const translation = new Translation(written.slice(leading.length), flags.includes("i"));
  const regex = new RegExp(translation.whole(flags), flags.includes("i") ? "diu" : "du");
  const { groupCount, groupNames } = translation;
  return { source: regex.source, flags: regex.flags, groupCount, groupNames };
}

export function patternOf(written: string, bits: number): Pattern {
  const key = `${bits} ${written}`;
  try {
    const pattern = translated.get(key) ?? translate(written, bits);
    translated.set(key, pattern);
    return pattern;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const reason = error.message.replace(/^Invalid regular expression: .*: /s, "").toLowerCase();
    throw new TemplateFault(`Cannot read the regular expression ${written}: ${reason}.`, "Correct or simplify it.");
  }
}
