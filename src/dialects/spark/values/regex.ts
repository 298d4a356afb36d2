/** Rewrites a pattern of RE2, which DuckDB uses, for Java. The two share most of their syntax, but not its meaning. */
import { refuse } from "../rule.js";

export interface Pattern {
  readonly java: string;
  readonly groups: number;
  readonly matchesEmpty: boolean;
  /** The groups that a match may leave out. */
  readonly optionalGroups: readonly number[];
}

type Piece = Omit<Pattern, "groups">;

export const literalPattern = (text: string): string => text.replace(/[\\^$.|?*+()[\]{}&-]/g, "\\$&");

const posixClasses: Readonly<Record<string, string>> = {
  alnum: "0-9A-Za-z",
  alpha: "A-Za-z",
  ascii: "\\x00-\\x7F",
  blank: "\\t ",
  cntrl: "\\x00-\\x1F\\x7F",
  digit: "0-9",
  graph: "!-~",
  lower: "a-z",
  print: " -~",
  punct: "!-/:-@\\[-`{-~",
  space: "\\t-\\r ",
  upper: "A-Z",
  word: "\\w",
  xdigit: "0-9A-Fa-f",
};

// Java's \s has the vertical tab, its \v is a class, and its \b knows letters beyond ASCII.
const escapes: Readonly<Record<string, string>> = { s: "[\\t\\n\\f\\r ]", S: "[^\\t\\n\\f\\r ]", v: "\\x0B" };
const anchors: Readonly<Record<string, string>> = {
  "\\A": "\\A",
  "\\z": "\\z",
  "\\b": "(?:(?<=\\w)(?!\\w)|(?<!\\w)(?=\\w))",
  "\\B": "(?:(?<=\\w)(?=\\w)|(?<!\\w)(?!\\w))",
};

const single = (java: string, matchesEmpty = false): Piece => ({ java, matchesEmpty, optionalGroups: [] });

class Translator {
  groups = 0;
  private position = 0;

  constructor(
    private readonly source: string,
    private flags: string,
  ) {}

  private get multiline(): boolean {
    return this.flags.includes("m");
  }

  /** When it ignores case, Java takes İ and ı for forms of i. In ASCII, only ſ and the kelvin sign fold on both. */
  private apartFromI(java: string): string {
    if (!this.flags.includes("i")) return java;
    if (/^[iIİı]$/.test(java)) return `(?-u:${java})`;
    if (!java.startsWith("[") || /[^ -~]|\\[apPx]|.\[/.test(java)) return java;
    const members = java.replace("[^", "[");
    const folded = [..."ſ\u212a"].filter((char) =>
      new RegExp(members.replace(/\\([^\w\\\]^-])/g, "$1"), "iu").test(char),
    );
    return `(?-u:${java.slice(0, -1)}${folded.join("")}])`;
  }

  whole(): Piece {
    const piece = this.alternatives();
    return this.position === this.source.length ? piece : this.unknown();
  }

  private unknown(): never {
    return refuse(
      `the regular expression '${this.source}'`,
      `Check it near character ${this.position + 1}, and use plainer syntax there.`,
    );
  }

  private take(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.position;
    const found = pattern.exec(this.source) ?? undefined;
    if (found) this.position = pattern.lastIndex;
    return found;
  }

  private alternatives(): Piece {
    const first = this.groups;
    const branches = [this.sequence()];
    while (this.take(/\|/y)) branches.push(this.sequence());
    return {
      java: branches.map(({ java }) => java).join("|"),
      matchesEmpty: branches.some(({ matchesEmpty }) => matchesEmpty),
      optionalGroups: branches.length > 1 ? this.groupsAfter(first) : branches.flatMap((each) => each.optionalGroups),
    };
  }

  private groupsAfter(first: number): number[] {
    return Array.from({ length: this.groups - first }, (_, i) => first + i + 1);
  }

  private sequence(): Piece {
    const pieces: Piece[] = [];
    while (!this.take(/(?=[|)])|$/y)) pieces.push(this.repeated());
    return {
      java: pieces.map(({ java }) => java).join(""),
      matchesEmpty: pieces.every(({ matchesEmpty }) => matchesEmpty),
      optionalGroups: pieces.flatMap(({ optionalGroups }) => optionalGroups),
    };
  }

  private repeated(): Piece {
    const first = this.groups;
    const piece = this.atom();
    const [repeat, least] = this.take(/(?:[*+?]|\{(\d+)(?:,\d*)?\})\??/y) ?? [];
    if (!repeat) return piece;
    // The engines leave a loop that matches nothing at different moments.
    if (piece.matchesEmpty && !repeat.startsWith("?")) return this.unknown();
    const isOptional = !repeat.startsWith("+") && Number(least ?? 0) === 0;
    return isOptional
      ? { java: piece.java + repeat, matchesEmpty: true, optionalGroups: this.groupsAfter(first) }
      : { ...piece, java: piece.java + repeat };
  }

  private atom(): Piece {
    if (this.take(/\(/y)) return this.group();
    if (this.take(/\[/y)) return single(this.apartFromI(this.characterClass()));
    if (this.take(/\./y)) return single(".");
    if (this.take(/\^/y)) return single(this.multiline ? "(?<![^\\n])" : "\\A", true);
    if (this.take(/\$/y)) return single(this.multiline ? "(?![^\\n])" : "\\z", true);
    const [anchor] = this.take(/\\[AzbB]/y) ?? [];
    if (anchor) return single(anchors[anchor] ?? anchor, true);
    const [, quoted] = this.take(/\\Q(.*?)(?:\\E|$)/sy) ?? [];
    if (quoted !== undefined) return single(literalPattern(quoted), quoted === "");
    return this.take(/(?=[*+?]|\{\d+(?:,\d*)?\})/y) ? this.unknown() : single(this.apartFromI(this.character()));
  }

  private group(): Piece {
    const outer = this.flags;
    const [, on, off = "", end] = this.take(/\?([ims]*)(?:-([ims]+))?([:)])/y) ?? [];
    if (on === undefined) {
      this.take(/\?P?<\w+>/y);
      this.groups++;
    } else this.flags = [...(outer + on)].filter((flag) => !off.includes(flag)).join("");
    const opening = on === undefined ? "(" : `(?${on}${off && `-${off}`}${end}`;
    if (end === ")") return single(opening, true);
    const inner = this.alternatives();
    this.flags = outer;
    return this.take(/\)/y) ? { ...inner, java: `${opening}${inner.java})` } : this.unknown();
  }

  private characterClass(): string {
    let java = this.take(/\^/y) ? "[^" : "[";
    do {
      const [, negated, name] = this.take(/\[:(\^?)(\w+):\]/y) ?? [];
      const member = name ? `[${negated}${posixClasses[name] ?? this.unknown()}]` : this.character();
      const isClass = /^\[|^\\[dwp]/i.test(member);
      java += !isClass && this.take(/-(?!\])/y) ? `${member}-${this.character()}` : member;
    } while (!this.take(/\]/y));
    return `${java}]`;
  }

  private character(): string {
    const [plain] = this.take(/[^\\]/uy) ?? [];
    if (plain) return literalPattern(plain);
    const [, letter, negated, name, shortName] = this.take(/\\([pP])(?:\{(\^?)(\w+)\}|([A-Z]))/y) ?? [];
    if (letter) {
      const property = name ?? shortName ?? "";
      const java = property.length > 2 ? (property === "Any" ? "all" : `Is${property}`) : property;
      return `\\${(letter === "P") === Boolean(negated) ? "p" : "P"}{${java}}`;
    }
    const [, octal] = this.take(/\\(0[0-7]{0,2}|[1-7][0-7]{1,2})/y) ?? [];
    if (octal) return `\\x{${Number.parseInt(octal, 8).toString(16)}}`;
    const [, escaped = this.unknown()] =
      this.take(/\\(x[\dA-Fa-f]{2}|x\{[\dA-Fa-f]+\}|[dDwWsSvafnrt]|[ -/:-@[-`{-~])/y) ?? [];
    return escapes[escaped] ?? `\\${escaped}`;
  }
}

/** `options` are the letters of DuckDB's functions; the last of two opposites wins. */
export function translatePattern(source: string, options = ""): Pattern {
  if (/[^cilmnpsg\s]/.test(options)) refuse(`the regular expression options '${options}'`);
  const flags = `du${/i[^c]*$/.test(options) ? "i" : ""}${/s[^mnp]*$/.test(options) ? "s" : ""}`;
  const translator = new Translator(options.includes("l") ? literalPattern(source) : source, flags);
  const piece = translator.whole();
  return { ...piece, java: `(?${flags}:${piece.java})`, groups: translator.groups };
}
