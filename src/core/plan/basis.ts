/** What decides a query's rows besides its code and the hashes of its input rows. */
import { lineageOf } from "../algebra/lineage.js";
import { digest } from "../fingerprint.js";
import type { Query } from "../ir/nodes.js";
import { scansOf } from "../ir/walk.js";
import type { Target } from "../model/target.js";

/** Settings of resources, storage, logging and access. Any other may change a result. */
const harmless =
  /memory|thread|temp_|checkpoint|^wal_|storage_|compress|block_size|allocator|cache|progress|profil|logg|^log_|insertion_order|extension|secret|password|^(s3|http|azure|max|allow|allowed|lock)_/i;

export const changesResults = (setting: string): boolean => !harmless.test(setting);

const allSettings = (target: Target): Record<string, string> => ({
  ...("settings" in target && target.settings),
  ...("sessionSettings" in target && target.sessionSettings),
});

/** Those that may change a result. */
export const resultSettings = (target: Target): Record<string, string> =>
  Object.fromEntries(Object.entries(allSettings(target)).filter(([name]) => changesResults(name)));

export const settingsOf = (target: Target): string[] =>
  Object.entries(resultSettings(target))
    .map(([name, value]) => `${name.toLowerCase()}=${value}`)
    .sort();

/** A row's hash covers its values in order and not their names, so it counts which place each name that is read has. */
function placesOf(query: Query, ignored: readonly string[]): string[] {
  const { used } = lineageOf(query);
  const places = scansOf(query)
    .filter(({ input }) => !ignored.includes(input))
    .flatMap(({ input, columns }) =>
      columns.flatMap((column, at) => (used.has(column) ? JSON.stringify([input, column.name, at]) : [])),
    );
  return [...new Set(places)].sort();
}

/** `ignored` are the inputs whose changes dirty nothing. */
export const basisOf = (query: Query, target: Target, ignored: readonly string[]): string =>
  digest([settingsOf(target), placesOf(query, ignored)]);
