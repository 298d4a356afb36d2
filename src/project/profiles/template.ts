/** Profiles' templates are pongo2, a Go relative of Jinja, and are respelled as Jinja. */
import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { type Span, textOf } from "../../core/diagnostic.js";
import { subSpan } from "../../core/frontmatter.js";
import { formatInstant, type Instant } from "../../core/time.js";
import { readText } from "../files.js";
import {
  type Environment,
  fn,
  HostObject,
  hostObject,
  isAbsent,
  own,
  parseTemplate,
  renderSpan,
  spliced,
  str,
  strftime,
  TemplateFault,
  truthy,
  type Value,
} from "../jinja/index.js";
import { type Declarations, textAt } from "./declarations.js";

/** A file that a YAML file names, from its own folder or else from the project's. */
export function pathFrom(root: string, { file }: Span, path: string): string {
  const beside = resolve(root, dirname(file.path), path);
  return existsSync(beside) ? beside : resolve(root, path);
}

function replacing(text: Span, pattern: RegExp, replace: (match: RegExpExecArray) => string | Span): Span {
  const pieces: (string | Span)[] = [];
  let from = 0;
  for (const match of textOf(text).matchAll(pattern)) {
    const [end, replacement] = [match.index + match[0].length, replace(match)];
    const written = subSpan(text, match.index, end);
    pieces.push(subSpan(text, from, match.index), spliced(written, [replacement === match[0] ? written : replacement]));
    from = end;
  }
  return spliced(text, [...pieces, subSpan(text, from, text.end - text.start)]);
}

const quotedText = /"(?:[^"\\]|\\.)*"|'[^']*'/.source;
const tags = new RegExp(`\\{#.*?#\\}|\\{[{%](?:${quotedText}|[^"'])*?[}%]\\}`, "gs");
const operators = new RegExp(`\\|(\\w+):(${quotedText}|[\\w.]+)|${quotedText}|&&|\\|\\||!(?!=)|\\bnil\\b`, "g");
const nextBinding = new RegExp(`${quotedText}|(?<!\\bwith|[\\s,(])\\s+(?=\\w+\\s*=[^=])`, "g");
const words: Readonly<Record<string, string>> = { "&&": " and ", "||": " or ", "!": " not ", nil: "none" };

function asJinja(tag: string): string {
  const respelled = tag.replace(operators, (found, filter, argument) =>
    filter ? `|${filter}(${argument})` : (own(words, found) ?? found),
  );
  // One `with` may bind several names with no comma between them.
  return /^\{%-?\s*with\b/.test(tag) ? respelled.replace(nextBinding, (gap) => (gap.trim() ? gap : ", ")) : respelled;
}

/** Put around a Handlebars block that has no previous output to read. */
export const absentBlock = { open: "/*[absent*/", close: "/*absent]*/" };

/** `{{#with x}}` binds `this` to x, and is skipped when x is absent. */
function fromHandlebars(text: Span): Span {
  let hasElse = false;
  return replacing(
    text,
    /\{\{\s*(?:#with\s+(.*?)|(else)|\/with)\s*\}\}/gs,
    ({ 1: bound, 2: otherwise, index, input }) => {
      if (otherwise) return "{% else %}";
      if (bound === undefined)
        return hasElse ? "{% endfor %}" : `{{ '' if this else '\\n${absentBlock.close}' }}{% endfor %}`;
      hasElse = /\{\{\s*(else|\/with)\s*\}\}/.exec(input.slice(index))?.[1] === "else";
      return `{% for this in [${bound}]${hasElse ? " if this %}" : ` %}{{ '' if this else '${absentBlock.open}' }}`}`;
    },
  );
}

const inclusion =
  /\{%-?\s*exec\s*-?%\}\s*\{\{\s*this\.ReadFile\(\s*["'](.*?)["']\s*\)\s*\}\}\s*\{%-?\s*endexec\s*-?%\}/g;

export interface Times {
  readonly begin?: Instant | undefined;
  /** Absent unless it was given. */
  readonly end?: Instant | undefined;
  readonly now: Instant;
}

export const timeLiteral = (instant: Instant): string => `TIMESTAMP '${formatInstant(instant)}'`;

/** Go spells a layout by how it would show 2 January 2006, 15:04:05. */
const layoutParts: Readonly<Record<string, string>> = {
  "2006": "%Y",
  "01": "%m",
  "02": "%d",
  "15": "%H",
  "04": "%M",
  "05": "%S",
  "Z07:00": "Z",
};

function timeObject(instant: Instant, given: boolean): HostObject {
  const format = (layout: Value | undefined): string =>
    strftime(
      BigInt(instant) * 1000n,
      str(layout).replace(/2006|Z07:00|0[1245]|15/g, (part) => layoutParts[part] ?? part),
    );
  return hostObject("time", { Format: fn(["layout"], format), given }, { text: () => formatInstant(instant) });
}

const isNil = (value: Value | undefined): boolean =>
  isAbsent(value) ||
  (value instanceof HostObject && (value.behaviour.attribute?.("given") === false || !truthy(value)));

export interface Templates {
  readonly root: string;
  readonly macros: Declarations["macros"];
  readonly times: Times;
}

export type LookUp = Environment["lookUp"];

export const timeNames = ["end_time", "end_time_sql", "begin_time", "begin_time_sql"];

const DEEPEST_MACROS = 50;

/** `lookUp` is asked first for every name. */
export function render(templates: Templates, text: Span, lookUp: LookUp, depth = 0): Span {
  const { root, macros, times } = templates;
  const builtIn: Readonly<Record<string, Value>> = {
    end_time: timeObject(times.end ?? times.now, times.end !== undefined),
    end_time_sql: times.end === undefined ? "CAST(now() AS TIMESTAMP)" : timeLiteral(times.end),
    begin_time: times.begin === undefined ? null : timeObject(times.begin, true),
    begin_time_sql: times.begin === undefined ? "CAST(NULL AS TIMESTAMP)" : timeLiteral(times.begin),
    BuildContract: () => null,
    warehouse: hostObject("warehouse", { DatabaseType: () => "snowflake" }),
  };

  function macroNamed(name: string): Value | undefined {
    const macro = macros.findLast((each) => each.name === name);
    if (!macro) return undefined;
    if (depth > DEEPEST_MACROS) throw new TemplateFault(`The macro ${name} calls itself without end.`);
    const nested = (part: Span, names: LookUp): string => textOf(render(templates, part, names, depth + 1));
    return fn(macro.inputs, (...args) => {
      // An argument may itself hold tags.
      const values = args.map((arg) => (typeof arg === "string" ? nested(spliced(text, [arg]), lookUp) : arg));
      return nested(textAt(macro.at("value")), (inner) => values[macro.inputs.indexOf(inner)] ?? lookUp(inner));
    });
  }

  const whole = replacing(text, inclusion, ([, path = ""]) => readText({ root }, pathFrom(root, text, path)));
  const environment: Environment = {
    lookUp: (name) => lookUp(name) ?? macroNamed(name) ?? own(builtIn, name),
    filters: { isnil: ([value]) => isNil(value) },
    undefinedValues: "strict",
  };
  const jinja = replacing(fromHandlebars(whole), tags, ([tag]) => asJinja(tag));
  return renderSpan(parseTemplate(jinja), environment, text.file.path);
}
