/** How a pipeline's `default` fills in an asset's settings. */
import type { YamlPath } from "../yaml.js";
import type { AssetSettings } from "./schemas.js";

/** These lists add up: the asset's own entries, and then the defaults' that have another name. */
const added = ["tags", "depends", "secrets", "columns", "custom_checks"] as const;
type Added = (typeof added)[number];
type Entry = NonNullable<AssetSettings[Added]>[number] | { readonly name: string };

function nameOf(entry: Entry): string {
  if (typeof entry === "string") return entry.toLowerCase();
  return String("name" in entry ? entry.name : "key" in entry ? entry.key : (entry.asset ?? entry.uri)).toLowerCase();
}

const lacking = <T extends Entry>(own: readonly T[] = [], defaults: readonly T[] = []): T[] =>
  defaults.filter((entry) => !own.some((each) => nameOf(each) === nameOf(entry)));

export function withDefaults(defaults: AssetSettings, own: AssetSettings): AssetSettings {
  const columns = own.columns?.map((column) => {
    const usual = defaults.columns?.find((each) => nameOf(each) === nameOf(column));
    return { ...usual, ...column, checks: [...column.checks, ...lacking(column.checks, usual?.checks)] };
  });
  const filled = { ...own, columns };
  const lists = added.map((key) => [key, [...(filled[key] ?? []), ...lacking<Entry>(own[key], defaults[key])]]);
  return {
    ...defaults,
    ...own,
    ...Object.fromEntries(lists),
    materialization: { ...defaults.materialization, ...own.materialization },
    interval_modifiers: { ...defaults.interval_modifiers, ...own.interval_modifiers },
    hooks: { ...defaults.hooks, ...own.hooks },
    parameters: { ...defaults.parameters, ...own.parameters },
  };
}

/** The path among the defaults of what stands at `path` in the filled settings. */
export function pathInDefaults(defaults: AssetSettings, filled: AssetSettings, path: YamlPath): YamlPath {
  const [first, index, ...rest] = path;
  const key = added.find((each) => each === first);
  const entry = key && typeof index === "number" ? filled[key]?.[index] : undefined;
  if (!key || entry === undefined) return path;
  return [key, (defaults[key] ?? []).findIndex((each) => nameOf(each) === nameOf(entry)), ...rest];
}
