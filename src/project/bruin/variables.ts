/** A pipeline's custom variables: each has a JSON Schema with a default, and `--var` gives JSON. */
import { isDeepStrictEqual } from "node:util";
import { usageError } from "../../core/diagnostic.js";
import { didYouMean } from "../../core/suggest.js";
import { badSettings } from "../findings.js";
import { isRecord, keysOf, type Yaml } from "../yaml.js";
import type { Variable, variableTypes } from "./schemas.js";

/** `text` is what was typed after the equals sign, where there was one. */
export type Overrides = ReadonlyMap<string, { readonly value: unknown; readonly text?: string }>;

const badVariable = (message: string, help: string): Error => usageError({ code: "bad-variable", message, help });

function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export function readOverrides(typed: readonly string[]): Overrides {
  return new Map(
    typed.flatMap((each) => {
      const whole = jsonOrText(each);
      if (isRecord(whole)) return Object.entries(whole).map(([name, value]) => [name, { value }] as const);
      const [, name, text] = /^([^={]+)=(.*)$/s.exec(each) ?? [];
      if (name !== undefined && text !== undefined) return [[name.trim(), { value: jsonOrText(text), text }] as const];
      throw badVariable("--var got neither name=value nor a JSON object.", `Write --var cap=9 or --var '{"cap": 9}'.`);
    }),
  );
}

export function refuseUndeclared(overrides: Overrides, declared: readonly string[]): void {
  const name = [...overrides.keys()].find((each) => !declared.includes(each));
  if (name === undefined) return;
  const help = `${didYouMean(name, declared)}Declare it under variables in pipeline.yml.`;
  throw usageError({ code: "unknown-variable", message: `--var sets ${name}, which is not declared.`, help });
}

const isOfType: Record<(typeof variableTypes)[number], (value: unknown) => boolean> = {
  string: (value) => typeof value === "string",
  integer: Number.isSafeInteger,
  number: Number.isFinite,
  boolean: (value) => typeof value === "boolean",
  array: Array.isArray,
  object: isRecord,
  null: (value) => value === null,
};

/** What the value should be, if it is not. */
function unmet({ type = [], enum: allowed, minimum, maximum }: Variable, value: unknown): string | undefined {
  const types = [type].flat();
  if (types.length > 0 && !types.some((each) => isOfType[each](value))) return `of type ${types.join(" or ")}`;
  if (allowed && !allowed.some((each) => isDeepStrictEqual(each, value))) return `one of ${JSON.stringify(allowed)}`;
  if (minimum !== undefined && Number(value) < minimum) return `at least ${minimum}`;
  return maximum !== undefined && Number(value) > maximum ? `at most ${maximum}` : undefined;
}

function variantValue(variant: Yaml, name: string, declared: Readonly<Record<string, Variable>>): [string, unknown] {
  const { value, span, keySpan } = variant.at(name);
  const variable = Object.hasOwn(declared, name) ? declared[name] : undefined;
  if (!variable) {
    const help = `${didYouMean(name, Object.keys(declared))}Declare it under variables.`;
    throw badSettings(keySpan, `This variant sets ${name}, which is not declared.`, help);
  }
  const wanted = unmet(variable, value);
  if (wanted) throw badSettings(span, `The variable ${name} must be ${wanted}.`, "Correct the variant's value.");
  return [name, value];
}

/** As in Bruin, the value of a variant wins over that of `--var`. */
export function variableValues(
  declared: Readonly<Record<string, Variable>>,
  yaml: Yaml,
  overrides: Overrides,
  variant: Yaml | undefined,
): Record<string, unknown> {
  const entries = Object.entries(declared).map(([name, variable]) => {
    const fallback = yaml.at(name, "default").value;
    if (fallback === undefined)
      throw badSettings(yaml.at(name).keySpan, `The variable ${name} has no default.`, "Give it one.");
    const given = overrides.get(name);
    if (!given) return [name, fallback];
    // A shell takes the quotes off `--var zip="1234"`.
    const value =
      variable.type === "string" && typeof given.value !== "string" ? (given.text ?? given.value) : given.value;
    const wanted = unmet(variable, value);
    if (wanted)
      throw badVariable(
        `--var ${name} must be ${wanted}.`,
        `Write the value as JSON, such as ${name}=${JSON.stringify(fallback)}.`,
      );
    return [name, value];
  });
  const fixed = variant ? keysOf(variant).map((name) => variantValue(variant, name, declared)) : [];
  return Object.fromEntries([...entries, ...fixed]);
}
