/**
 * The credentials that a command has met. Models are compiled and run with the real values, and each way out of the
 * process (the terminal, a page, the cache, the library's results) passes what it writes through here.
 */
import { IngotError, type SourceFile } from "../diagnostic.js";
import { type Finder, isShort, partFinder, type Range, replaceRanges, wholeFinder } from "./find.js";
import { secretsOf } from "./names.js";

const PLACEHOLDER = "***";

/** Programs match on these fields, whose values are ingot's own words. */
const ownWords = new Set(["code", "kind", "status", "severity", "engine", "grain", "format"]);

/** Words and numbers, as in `postgres`, `daily_orders` and `2026-03-01`. A generated key mixes its letters and digits. */
const isOrdinary = (text: string): boolean =>
  text.split(/[\s_.:/-]+/).every((part) => /^(?:\p{Lu}?\p{Ll}{0,15}|\p{Lu}{1,15}|\d{1,12})$/u.test(part));
const isFile = (value: object): value is SourceFile => "path" in value && "text" in value;

export class Secrets {
  private readonly finders = new Map<string, Finder>();
  /** Those that a model can read, and so put in its SQL. */
  private readonly readable = new Map<string, { readonly whole: Finder; readonly parts: Finder }>();

  /** `typed` holds arguments such as `name=value`. */
  constructor(env: Readonly<Record<string, string | undefined>> = {}, typed: readonly string[] = []) {
    // The project may never read these, and may well have such a name or number of its own.
    for (const [name, value] of Object.entries(env))
      for (const secret of secretsOf(name, value)) if (!isOrdinary(secret) && !isShort(secret)) this.add(secret);
    for (const [, name = "", value] of typed.map((each) => /^\s*([\w.-]+)\s*=(.*)$/s.exec(each) ?? []))
      this.give(name, value);
  }

  /** A setting, or a default in the project's files. It is hidden if it is a credential, and long enough to tell. */
  note(name: string, value: unknown): void {
    for (const secret of secretsOf(name, value)) if (!isShort(secret)) this.add(secret);
  }

  /** A variable that models read from the environment or the command line. It is hidden if it is a credential. */
  give(name: string, value: unknown, isSecret?: boolean): void {
    for (const secret of secretsOf(name, value, isSecret)) {
      if (!this.readable.has(secret)) this.readable.set(secret, { whole: this.add(secret), parts: partFinder(secret) });
    }
  }

  private add(secret: string): Finder {
    const finder = this.finders.get(secret) ?? wholeFinder(secret);
    this.finders.set(secret, finder);
    return finder;
  }

  private find(text: string): Range[] {
    const parts = [...this.readable.values()].map((each) => each.parts);
    return [...this.finders.values(), ...parts].flatMap((finder) => finder(text));
  }

  /** Whether a variable has put a secret in this text. */
  areIn(text: string): boolean {
    return [...this.readable.values()].some(({ whole }) => whole(text).length > 0);
  }

  /** Whether any text in the data, which may share and repeat its parts, has something to hide. */
  areWithin(data: unknown): boolean {
    const parts = new Set(this.finders.size > 0 ? [data] : []);
    for (const part of parts) {
      if (typeof part === "string" && this.find(part).length > 0) return true;
      if (typeof part !== "object" || part === null) continue;
      for (const each of part instanceof Map || part instanceof Set ? part : Object.values(part)) parts.add(each);
    }
    return false;
  }

  hide(text: string): string {
    return replaceRanges(text, this.find(text), () => PLACEHOLDER);
  }

  /** A copy of plain data, or of an error, with every text hidden. */
  hideIn<Data>(data: Data): Data {
    if (this.finders.size === 0) return data;
    const copies = new Map<object, unknown>();
    const copy = (value: unknown): unknown => {
      if (typeof value === "string") return this.hide(value);
      if (typeof value !== "object" || value === null) return value;
      if (!copies.has(value)) copies.set(value, this.copyOf(value, copy));
      return copies.get(value);
    };
    return copy(data) as Data;
  }

  private copyOf(value: object, copy: (part: unknown) => unknown): unknown {
    if (Array.isArray(value)) return value.map(copy);
    if (value instanceof Map) return new Map([...value].map(([key, part]) => [key, copy(part)]));
    if (value instanceof IngotError) return new IngotError(this.hideIn(value.diagnostics), value.kind);
    if (value instanceof Error) {
      for (const key of ["message", "stack"] as const) Reflect.set(value, key, copy(value[key]));
      return value;
    }
    if (Object.getPrototypeOf(value) !== Object.prototype) return value;
    if (isFile(value)) return this.starred(value);
    const entries = Object.entries(value).map(([key, part]) => {
      const isOwn = ownWords.has(key) && typeof part === "string" && /^[a-z-]+$/.test(part);
      return [/^[a-z_]+$/i.test(key) ? key : this.hide(key), isOwn ? part : copy(part)];
    });
    return Object.fromEntries(entries);
  }

  /** Spans point into a file, so here a secret keeps its length and its lines. */
  private starred({ path, text, origin }: SourceFile): SourceFile {
    return {
      path: this.hide(path),
      text: replaceRanges(text, this.find(text), (found) => found.replace(/[^\n]/g, "*")),
      ...(origin && { origin: (offset) => this.hideIn(origin(offset)) }),
    };
  }
}
