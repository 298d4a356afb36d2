/** dbt's YAML, with the values that PyYAML gives. */

import { FAILSAFE_SCHEMA } from "js-yaml";
import { type Span, textOf, usageError } from "../../core/diagnostic.js";
import type { Folder } from "../../core/model/reader.js";
import { withoutSecrets } from "../../core/secrets/written.js";
import { parseInstant } from "../../core/time.js";
import { readText } from "../files.js";
import { isAbsent, parseMoment, str, type Value } from "../jinja/index.js";
import { isRecord, loadYaml, scalar, type Yaml } from "../yaml.js";

/** A function, so that nothing takes it for a map. What only looks like a date stays text. */
function momentOf(text: string): unknown {
  const read = (): Value => (parseInstant(text.slice(0, 10)) === undefined ? text : (parseMoment(text) ?? text));
  return Object.assign(read, { toString: () => text });
}

// An int is a bigint, so that 1.0 stays a float when a template prints it.
const schema = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar("null", /^(~|null|Null|NULL|)$/, () => null),
    scalar("bool", /^([tT]rue|TRUE|[yY]es|YES|[oO]n|ON|[fF]alse|FALSE|[nN]o|NO|[oO]ff|OFF)$/, (text) =>
      /^(t|y|on)/i.test(text),
    ),
    scalar("int", /^[-+]?(0[0-7]*|[1-9][\d_]*)$/, (text) => {
      const digits = text.replace(/[-+_]/g, "").replace(/^0(?=.)/, "0o");
      return text.startsWith("-") ? -BigInt(digits) : BigInt(digits);
    }),
    scalar("float", /^([-+]?\d[\d_]*\.\d*|\.\d+)([eE][-+]\d+)?$/, (text) => Number(text.replaceAll("_", ""))),
    scalar("timestamp", /^\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)?)?$/, momentOf),
    scalar("merge", /^<<$/, (text) => text),
  ],
});

type Render = (text: string, place: Span) => Value;

/** A value with the place where it was set. */
export interface Setting {
  readonly value: Value | undefined;
  readonly span: Span;
}

/** A value in a YAML file, as templates see it. */
export class Entry implements Setting {
  constructor(
    private readonly yaml: Yaml,
    private readonly render?: Render,
  ) {}

  get span(): Span {
    return this.yaml.span;
  }

  get keySpan(): Span {
    return this.yaml.keySpan;
  }

  get isMap(): boolean {
    return isRecord(this.yaml.value);
  }

  /** A fresh copy each time, so a template may change it. */
  get value(): Value | undefined {
    const data = this.yaml.value;
    if (typeof data === "function") return data();
    if (Array.isArray(data)) return this.items().map(({ value = null }) => value);
    if (isRecord(data)) return new Map(this.entries().map(([key, { value = null }]) => [key, value]));
    if (typeof data !== "string") return data as Value;
    const text = data.endsWith("\n") && this.endsFile ? data.slice(0, -1) : data;
    return this.render && /\{[{%#]/.test(text) ? this.render(text, this.span) : text;
  }

  /** dbt strips a file before it reads it, so a block of text at its end has no last newline. */
  private get endsFile(): boolean {
    const { file, start, end } = this.span;
    return /\.ya?ml$/.test(file.path) && /[|>]/.test(file.text.charAt(start)) && end >= file.text.trimEnd().length;
  }

  get text(): string | undefined {
    const { value } = this;
    return isAbsent(value) ? undefined : str(value);
  }

  /** The same entry with the Jinja in its strings rendered on use, or left as it is. */
  rendered(render: Render | undefined): Entry {
    return new Entry(this.yaml, render);
  }

  at(key: string | number): Entry {
    return new Entry(this.yaml.at(key), this.render);
  }

  /** A single value counts as a list of one. */
  items(): Entry[] {
    const data = this.yaml.value;
    if (Array.isArray(data)) return data.map((_, index) => this.at(index));
    return data === undefined || data === null ? [] : [this];
  }

  entries(): [string, Entry][] {
    const data = this.yaml.value;
    return isRecord(data) ? Object.keys(data).map((key) => [key, this.at(key)]) : [];
  }

  /** The text under a key that must be there. */
  need(key: string): string {
    const { text } = this.at(key);
    if (text !== undefined) return text;
    throw usageError({
      code: "bad-config",
      message: `This entry has no ${key}.`,
      help: `Give it \`${key}: ...\`, and check its indentation.`,
      span: this.span,
    });
  }
}

/** Places point into `shown`, which has the same length as `source`. With `json`, the last of two equal keys wins. */
export const parseEntry = (source: Span, shown = source): Entry =>
  new Entry(loadYaml(textOf(source), shown, { schema, json: true }));

export function readEntry(folder: Folder, path: string): Entry {
  const text = readText(folder, path);
  return parseEntry(text, withoutSecrets(text));
}
