/** The layers of a model's settings: its folders' entries in ingot.yml, its own entry there, and its frontmatter. */
import { lastPart, withoutPrefix } from "../../core/address.js";
import type { Yaml, YamlPath } from "../yaml.js";
import type { Config } from "./config.js";
import type { ModelSettings } from "./schemas.js";

export interface Layer {
  readonly settings: ModelSettings;
  readonly yaml: Yaml;
}

/** Where a setting is written: in the last layer that has it. */
export type PlaceOf = (...path: YamlPath) => Yaml;

/** The key under `models` in ingot.yml that is meant for this model: its address, or else its last part. */
export const entryKeyOf = ({ settings }: Config, name: string): string | undefined =>
  [name, `smelt.${name}`, `ingot.${name}`, lastPart(name)].find((key) => Object.hasOwn(settings.models ?? {}, key));

/** `marts` and `marts.*` are both above `marts.orders`, and `*` is above every model. */
const prefixOf = (key: string): string => (key === "*" ? "" : `${withoutPrefix(key).replace(/\.\*$/, "")}.`);

export const isAbove = (key: string, name: string): boolean => name.startsWith(prefixOf(key));

/** The keys that name no model, and so can be folders. Outermost first. */
export function folderKeysOf(config: Config, models: readonly string[]): string[] {
  const named = new Set(models.map((name) => entryKeyOf(config, name)));
  return Object.keys(config.settings.models ?? {})
    .filter((key) => !named.has(key))
    .sort((a, b) => prefixOf(a).length - prefixOf(b).length);
}

/** What can be true of only one model. */
export const ownKeys = ["alias", "renamed_from"] as const;

/** What ingot.yml says of a model, weakest first. */
export function layersOf(config: Config, name: string): Layer[] {
  const layerAt = (key: string): Layer => ({
    settings: config.settings.models?.[key] ?? {},
    yaml: config.yaml.at("models", key),
  });
  const folders = config.folderKeys
    .filter((key) => isAbove(key, name))
    .map(layerAt)
    .map(({ settings: { alias: _, renamed_from: __, ...settings }, yaml }) => ({ settings, yaml }));
  const own = entryKeyOf(config, name);
  return own === undefined ? folders : [...folders, layerAt(own)];
}

/** A later layer wins, except that tags add up and `timeseries` merges key by key. */
export function merged(layers: readonly Layer[]): ModelSettings {
  const all = layers.map(({ settings }) => settings);
  const clocks = all.flatMap(({ timeseries }) => timeseries ?? []);
  return {
    ...Object.assign({}, ...all),
    tags: [...new Set(all.flatMap(({ tags = [] }) => tags))],
    timeseries: clocks.length > 0 ? Object.assign({}, ...clocks) : undefined,
  };
}

export const placesIn =
  (layers: readonly Layer[], otherwise: Yaml): PlaceOf =>
  (...path) =>
    layers.map(({ yaml }) => yaml.at(...path)).findLast(({ value }) => value !== undefined) ?? otherwise.at(...path);
