/** A node's configuration, and how its layers combine. */
import { type Diagnostic, type Span, usageError } from "../../core/diagnostic.js";
import { isAbsent, repr, str, truthy, type Value } from "../jinja/index.js";
import type { Entry, Setting } from "./entry.js";

export type Config = ReadonlyMap<string, Setting>;
export type Layer = Iterable<readonly [string, Setting]>;

const hookKeys = ["pre_hook", "post_hook"];
const appended = ["tags", "packages", ...hookKeys];
const updated = ["meta", "column_types", "quoting", "contract", "docs", "grants", "snapshot_meta_column_names"];

const keyOf = (written: string): string => written.replace(/^\+\s*/, "").replace(/-hook$/, "_hook");

export const listOf = (value: Value | undefined): Value[] =>
  Array.isArray(value) ? value : isAbsent(value) ? [] : [value];

function combined(key: string, old: Setting | undefined, next: Setting): Setting {
  if (!old || !(appended.includes(key) || updated.includes(key))) return next;
  const [{ value: first }, { value: second, span }] = [old, next];
  if (appended.includes(key)) return { span, value: [...listOf(first), ...listOf(second)] };
  return first instanceof Map && second instanceof Map ? { span, value: new Map([...first, ...second]) } : next;
}

/** Later layers win, but tags and hooks add up. */
export function mergeConfig(...layers: readonly Layer[]): Config {
  const config = new Map<string, Setting>();
  for (const layer of layers) {
    for (const [written, setting] of layer) {
      const key = keyOf(written);
      config.set(key, combined(key, config.get(key), setting));
    }
  }
  return config;
}

/** Each setting as the last layer wrote it. Nothing adds up here. */
export const writtenConfig = (layers: readonly Layer[]): Record<string, Value | undefined> =>
  Object.fromEntries(
    layers.flatMap((layer) => [...layer].map(([key, { value }]) => [key.replace(/^\+\s*/, ""), value])),
  );

/** Several calls of `config()` as one layer, with hooks under the names that dbt stores them by. */
export const calledLayer = (calls: Layer): Layer =>
  [...mergeConfig(calls)].map(([key, setting]) => [hookKeys.includes(key) ? key.replace("_", "-") : key, setting]);

/** The settings of a `config:` block. Hooks are rendered when they run. */
export const layerOf = (block: Entry): [string, Entry][] =>
  block.entries().map(([key, entry]) => [key, hookKeys.includes(keyOf(key)) ? entry.rendered(undefined) : entry]);

/** The settings of a tree in dbt_project.yml along a node's path, outermost first. */
export function treeLayer(tree: Entry, fqn: readonly string[]): Layer {
  const here = layerOf(tree).filter(([key, entry]) => key.startsWith("+") || !entry.isMap);
  const [step, ...rest] = fqn;
  return step !== undefined && tree.at(step).isMap ? [...here, ...treeLayer(tree.at(step), rest)] : here;
}

export function textAt(config: Config, key: string): string | undefined {
  const value = config.get(key)?.value;
  return isAbsent(value) ? undefined : str(value);
}

export const textsAt = (config: Config, key: string): string[] => listOf(config.get(key)?.value).map(str);

export function flagAt(config: Config, key: string): boolean | undefined {
  const value = config.get(key)?.value;
  if (isAbsent(value)) return undefined;
  return typeof value === "string" ? value.toLowerCase() !== "false" : truthy(value);
}

export function textMapAt(config: Config, key: string): Record<string, string> {
  const value = config.get(key)?.value;
  return Object.fromEntries(value instanceof Map ? [...value].map(([name, item]) => [str(name), str(item)]) : []);
}

export const valuesOf = (config: Config): Map<Value, Value> =>
  new Map([...config].map(([key, { value = null }]) => [key, value]));

export const badSetting = (config: Config, key: string, owner: Span, wanted: string): Error => {
  const { value, span = owner } = config.get(key) ?? {};
  return usageError({
    code: "bad-config",
    message: isAbsent(value) ? `The setting ${key} is missing.` : `The setting ${key} cannot be ${repr(value)}.`,
    help: `Set it to ${wanted}.`,
    span,
  });
};

export const unsupported = (feature: string, span: Span, help: string): Diagnostic => ({
  code: "unsupported-feature",
  message: `ingot does not support ${feature}.`,
  help,
  span,
});
