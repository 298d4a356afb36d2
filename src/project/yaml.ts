/** YAML whose every value knows its place, and validation that turns each mistake into one diagnostic at that place. */

import { CORE_SCHEMA, type LoadOptions, load, type State, Type, YAMLException } from "js-yaml";
import type { z } from "zod";
import { type Diagnostic, IngotError, type Span, textOf, usageError } from "../core/diagnostic.js";
import { subSpan } from "../core/frontmatter.js";
import { limits } from "../core/limits.js";
import type { Folder } from "../core/model/reader.js";
import { withoutSecrets } from "../core/secrets/written.js";
import { didYouMean } from "../core/suggest.js";
import { readText } from "./files.js";

export type YamlPath = readonly PropertyKey[];

/** A value in a YAML text. One that is absent has the value `undefined` and the place of its nearest parent. */
export interface Yaml {
  readonly value: unknown;
  /** From the top of the document. */
  readonly path: YamlPath;
  readonly span: Span;
  /** The key that the value stands under, or else the value. */
  readonly keySpan: Span;
  at(...path: YamlPath): Yaml;
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** None unless the value is a map. */
export const keysOf = ({ value }: Yaml): string[] => (isRecord(value) ? Object.keys(value) : []);

/** What the parser read between two offsets, with any space and comments before it. */
interface Mark {
  readonly data: unknown;
  readonly start: number;
  readonly end: number;
}

interface Document {
  readonly source: string;
  /** What places point into: `source`, or a text of the same length. */
  readonly text: Span;
  readonly top: Mark;
  /** The items of each list, and the keys and values of each map. */
  readonly marks: WeakMap<object, readonly Mark[]>;
}

/** Undefined for a value that was left empty. */
function markSpan({ source, text }: Document, mark: Mark | undefined): Span | undefined {
  if (!mark) return undefined;
  const written = source.slice(mark.start, mark.end).trimEnd();
  const lead = /^\s*(?:#.*\s*)*/.exec(written)?.[0].length ?? 0;
  return lead < written.length ? subSpan(text, mark.start + lead, mark.start + written.length) : undefined;
}

/** The marks of a key and its value, or of an item twice. */
function marksAt({ source, marks }: Document, parent: unknown, step: PropertyKey): (Mark | undefined)[] {
  const inner = (typeof parent === "object" && parent !== null && marks.get(parent)) || [];
  if (Array.isArray(parent)) {
    // An empty item may leave no mark.
    const [mark] =
      inner.length === parent.length
        ? inner.slice(Number(step))
        : inner.filter(({ data }) => data === parent[Number(step)]);
    return [mark, mark];
  }
  const at = inner.findLastIndex(
    ({ data, end }) =>
      typeof data !== "object" &&
      String(data) === String(step) &&
      source
        .slice(end, end + 80)
        .trimStart()
        .startsWith(":"),
  );
  return at < 0 ? [] : inner.slice(at, at + 2);
}

function placeAt(document: Document, path: YamlPath): Pick<Yaml, "span" | "keySpan"> {
  let { data } = document.top;
  let span = markSpan(document, document.top) ?? document.text;
  let keySpan = span;
  for (const step of path) {
    const [key, value] = marksAt(document, data, step);
    if (!key) return { span: keySpan, keySpan };
    keySpan = markSpan(document, key) ?? span;
    span = markSpan(document, value) ?? keySpan;
    data = value?.data;
  }
  return { span, keySpan };
}

const child = (value: unknown, step: PropertyKey): unknown =>
  typeof value === "object" && value !== null && Object.hasOwn(value, step) ? Reflect.get(value, step) : undefined;

class Located implements Yaml {
  constructor(
    private readonly document: Document,
    readonly value: unknown,
    readonly path: YamlPath,
  ) {}

  get span(): Span {
    return placeAt(this.document, this.path).span;
  }

  get keySpan(): Span {
    return placeAt(this.document, this.path).keySpan;
  }

  at(...steps: YamlPath): Yaml {
    return new Located(this.document, steps.reduce(child, this.value), [...this.path, ...steps]);
  }
}

/** Another value at the same place, such as this one with its variables filled in. */
export function withValue(yaml: Yaml, value: unknown): Yaml {
  return {
    value,
    path: yaml.path,
    get span() {
      return yaml.span;
    },
    get keySpan() {
      return yaml.keySpan;
    },
    at: (...steps) => withValue(yaml.at(...steps), steps.reduce(child, value)),
  };
}

/** Rewrites every string in the value. */
export function mapStrings(yaml: Yaml, change: (text: string, place: Yaml) => unknown): Yaml {
  const walk = (value: unknown, path: YamlPath): unknown => {
    if (typeof value === "string") return change(value, yaml.at(...path));
    if (Array.isArray(value)) return value.map((item, index) => walk(item, [...path, index]));
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, walk(item, [...path, key])]));
  };
  return withValue(yaml, walk(yaml.value, []));
}

const badYaml = (span: Span, problem: string, help: string): IngotError =>
  usageError({ code: "bad-yaml", message: `This is not valid YAML: ${problem}.`, help, span });

const tooComplex = (span: Span): IngotError =>
  usageError({
    code: "yaml-too-complex",
    message: `This YAML nests more than ${limits.nesting} deep, or its aliases expand without bound.`,
    help: "Write the values out, or use fewer aliases inside aliases.",
    span: { ...span, end: span.start },
  });

/** Aliases share their values, so a small text can stand for a tree too large to walk. */
function checkExpansion(value: unknown, text: Span): void {
  const sizes = new Map<object, number>();
  const sizeOf = (item: unknown, depth: number): number => {
    if (typeof item !== "object" || item === null) return typeof item === "string" ? item.length + 1 : 1;
    if (depth > limits.nesting) throw tooComplex(text);
    const size = sizes.get(item) ?? Object.values(item).reduce((sum: number, each) => sum + sizeOf(each, depth + 1), 1);
    if (size > 2 * limits.fileBytes) throw tooComplex(text);
    sizes.set(item, size);
    return size;
  };
  sizeOf(value, 0);
}

export const scalar = (name: string, pattern: RegExp, construct: (text: string) => unknown): Type =>
  new Type(`tag:yaml.org,2002:${name}`, { kind: "scalar", resolve: (text) => pattern.test(text ?? ""), construct });

/** YAML 1.2 with merge keys. Dates stay text, and so do integers that a number cannot hold. */
const schema = CORE_SCHEMA.extend({
  implicit: [
    scalar("int", /^(?:[-+]?\d+|0x[\da-fA-F]+|0o[0-7]+)$/, (text) =>
      Number.isSafeInteger(Number(text)) ? Number(text) : text,
    ),
    scalar("merge", /^<<$/, (text) => text),
  ],
});

/** Parses `source`, noting where each value stands. Places point into `text`, which has the same length. */
function loadMarked(source: string, text: Span, options: LoadOptions): Document {
  const marks = new WeakMap<object, readonly Mark[]>();
  const open: { readonly start: number; readonly inner: Mark[] }[] = [];
  const listener = (event: string, { position, result }: State): void => {
    if (event === "open") {
      if (open.push({ start: position, inner: [] }) > limits.nesting) throw tooComplex(text);
      return;
    }
    const { start = 0, inner = [] } = open.pop() ?? {};
    if (typeof result === "object" && result !== null && !marks.has(result)) marks.set(result, inner);
    open.at(-1)?.inner.push({ data: result, start, end: position });
  };
  try {
    const data = load(source, { ...options, listener, maxDepth: 2 * limits.nesting } as LoadOptions) ?? null;
    checkExpansion(data, text);
    return { source, text, marks, top: { data, start: 0, end: source.length } };
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const start = Math.min(error.mark?.position ?? 0, source.trimEnd().length);
    const help = "Check the indentation and brackets, and quote text that holds a colon or starts with punctuation.";
    // The reason may quote a name from the text, and that can be a password that starts with * or !.
    const starred = text.file.text.charAt(text.start + start - 1) === "*";
    throw badYaml(subSpan(text, start, start), starred ? "this value needs quotes" : error.reason, help);
  }
}

export function loadYaml(source: string, text: Span, options: LoadOptions = { schema }): Yaml {
  const document = loadMarked(source, text, options);
  return new Located(document, document.top.data, []);
}

/** An empty text has the value `null`. */
export const parseYaml = (text: Span): Yaml => loadYaml(textOf(text), text);

export function readYaml(folder: Folder, path: string): Yaml {
  const text = readText(folder, path);
  return loadYaml(textOf(text), withoutSecrets(text));
}

/** `targets.dev.port`, or `columns[2].name`. */
export const pathLabel = (path: YamlPath): string =>
  path.map((step, index) => (typeof step === "number" ? `[${step}]` : `${index ? "." : ""}${String(step)}`)).join("");

export function unknownKey(map: Yaml, key: string, known: readonly string[]): Diagnostic {
  const span = map.at(key).keySpan;
  // Inside braces, what follows a comma in a password reads as a key.
  if (!span.file.text.includes(key) && span.file.text.includes("*".repeat(key.length))) {
    return { code: "bad-value", message: "A secret here holds a comma.", help: "Put it in quotes.", span };
  }
  const help = `${didYouMean(key, known)}The keys here are ${known.join(", ")}.`;
  return { code: "unknown-key", message: `${pathLabel([...map.path, key])} is not a known key.`, help, span };
}

type Issue = z.core.$ZodIssue;

const kinds: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  array: "a list",
  object: "a map of keys to values",
  record: "a map of keys to values",
  null: "empty",
};

/** What the value should have been, where the issue is about its kind. */
function expected(issue: Issue): readonly string[] {
  if (issue.code === "invalid_type")
    return issue.expected === "boolean" ? ["true", "false"] : [kinds[issue.expected] ?? issue.expected];
  if (issue.code === "invalid_value") return issue.values.map(String);
  if (issue.code !== "invalid_union") return [];
  const options = "options" in issue && Array.isArray(issue.options) ? issue.options.map(String) : [];
  return [...new Set([...options, ...issue.errors.flat().flatMap(expected)])];
}

function unknownKeys(map: Yaml, keys: readonly string[], known: readonly string[]): Diagnostic[] {
  const all = keys.map((key) => unknownKey(map, key, known));
  // The other keys may be more pieces of that secret.
  const secret = all.find(({ code }) => code === "bad-value");
  return secret ? [secret] : all;
}

/** One for each value that is wrong. */
function describeAll(issues: readonly Issue[], parent: Yaml): Diagnostic[] {
  const misspelt = issues.filter(({ code }) => code === "unrecognized_keys").map(({ path }) => pathLabel(path));
  const seen = new Set<string>();
  return issues.flatMap((issue) => {
    const place = parent.at(...issue.path);
    if (issue.code === "unrecognized_keys") return unknownKeys(place, issue.keys, issue.message.split(" "));
    // A misspelt key is also a missing one, and the misspelling is the more useful to hear of.
    const isMisspelt = place.value === undefined && misspelt.includes(pathLabel(issue.path.slice(0, -1)));
    if (isMisspelt || seen.has(pathLabel(issue.path))) return [];
    seen.add(pathLabel(issue.path));
    const closest = issue.code === "invalid_union" && closestOption(issue.errors);
    return closest ? describeAll(closest, place) : describe(issue, place);
  });
}

/** Of the options of a union that are of the value's kind, the issues of the one with the fewest. */
const closestOption = (options: readonly (readonly Issue[])[]): readonly Issue[] | undefined =>
  options
    .filter((issues) => issues.every((each) => each.path.length || !expected(each).length))
    .sort((a, b) => a.length - b.length)[0];

function describe(issue: Issue, place: Yaml): Diagnostic {
  const label = pathLabel(place.path) || "This YAML";
  const options = expected(issue);
  const wanted = new Intl.ListFormat("en", { type: "disjunction" }).format(options);
  if (place.value === undefined) {
    return { code: "missing-key", message: `${label} is missing.`, help: `Add it: ${wanted}.`, span: place.span };
  }
  const { value, span } = place;
  if (options.length === 0) return { code: "bad-value", message: `${label} is not valid.`, help: issue.message, span };
  const hint = typeof value === "string" && issue.code !== "invalid_type" ? didYouMean(value, options) : "";
  const quotes = options.includes("text") && typeof value !== "object" ? "Put it in quotes." : "Change this value.";
  return { code: "bad-value", message: `${label} must be ${wanted}.`, help: hint.trim() || quotes, span };
}

/** An unknown key's issue does not say which keys are known, so they travel as its message. */
const knownKeys: z.core.$ZodErrorMap = (issue) =>
  issue.code === "unrecognized_keys" ? Object.keys((issue.inst as z.ZodObject).shape).join(" ") : undefined;

/** The value as the schema reads it. An empty document counts as an empty map. A custom message is shown as the help. */
export function validate<T>(schema: z.ZodType<T>, yaml: Yaml): T {
  const result = schema.safeParse(yaml.path.length === 0 ? (yaml.value ?? {}) : yaml.value, { error: knownKeys });
  if (result.success) return result.data;
  const mistakes = describeAll(result.error.issues, yaml).sort((a, b) => (a.span?.start ?? 0) - (b.span?.start ?? 0));
  throw new IngotError(mistakes, "usage");
}
