/** A source's path as a pattern, with the meaning that DuckDB gives it: `*`, `?`, `[a-z]` and `**`. */

const separator = /[\\/]/;

/** Undoes `literalGlob`. */
const literalOf = (pattern: string): string => pattern.replace(/\[([*?[])]/g, "$1");

const hasWildcard = (segment: string): boolean => /[*?[]/.test(segment.replace(/\[[*?[]]/g, ""));

export interface Glob {
  /** The folder that holds every match, with its closing separator. It is a path and no pattern. */
  readonly folder: string;
  /** A pattern for each level below it. The last is for files. */
  readonly levels: readonly string[];
}

export function parseGlob(path: string): Glob {
  const segments = path.split(separator);
  // Index -1 takes the last one, which is the name of a single file.
  const levels = segments.slice(segments.findIndex(hasWildcard));
  return { folder: literalOf(path.slice(0, path.length - levels.join("/").length)), levels };
}

function levelSource(level: string): string {
  return level.replace(/\[(!?)(.[^\]]*)\]|[$()*+.?[\]^{|}]/gsu, (token, not: string, set: string | undefined) => {
    if (set === undefined) return token === "*" ? "[^/]*" : token === "?" ? "[^/]" : `\\${token}`;
    // A range that runs backwards holds nothing.
    const ordered = set.replace(/(.)-(.)/gsu, (range, low: string, high: string) => (low <= high ? range : ""));
    return `[${not ? "^" : ""}${ordered.replace(/[[\]^]/g, "\\$&")}]`;
  });
}

/** Matches the paths below a glob's folder, written with forward slashes, that these levels match. */
export function levelsPattern(levels: readonly string[]): RegExp {
  const parts = levels.map((level, index) => {
    const isLast = index === levels.length - 1;
    if (level === "**") return isLast ? ".+" : "(?:[^/]+/)*";
    return levelSource(level) + (isLast ? "" : "/");
  });
  return new RegExp(`^${parts.join("")}$`, "su");
}

const writersNames =
  "_(temporary|temp|tmp|staging|SUCCESS|metadata|common_metadata|spark_metadata|delta_log|_MACOSX|(started|committed)_[a-z]*[0-9]+)";

/**
 * Finds, in a relative path, what writers leave beside their data: hidden names, the folders and markers of Hadoop and
 * Spark, a spreadsheet's lock, and unfinished copies. It means the same in JavaScript and in DuckDB.
 */
export const workFile = new RegExp(
  String.raw`(^|[/\\])(\.|~\$|${writersNames}([/\\]|$))|(\.(crc|tmp|part|partial|crdownload|inprogress|_COPYING_)|~)$`,
);

/** A pattern that spells out a work file's name asks for such files. */
export const skipsWorkFiles = ({ levels }: Glob): boolean => !workFile.test(levels.join("/"));

/** The `key=value` folders of a path, still URL-encoded. Of two with one key, the outer one counts. */
export function folderValues(path: string): Map<string, string> {
  const values = new Map<string, string>();
  for (const folder of path.split(separator).slice(0, -1)) {
    const [, key, value] = /^([^=]+)=([^=]*)$/.exec(folder) ?? [];
    if (key !== undefined && value !== undefined && !values.has(key)) values.set(key, value);
  }
  return values;
}

const literal = "'(?:[^']|'')*'";
const fileLiterals = new RegExp(
  String.raw`(?:^|\b(?:from|join)\s+)'(?:[^']|'')*\.\w+'|\b(?:read_\w+|\w+_scan)\s*\(\s*(?:\[|[\w."]*list_value"?\()?(?:\s*${literal}\s*,?)+`,
  "gi",
);

/** The local paths and patterns that SQL reads, as in `FROM 'a.csv'` and `read_csv(['a/*.csv', 'b/*.csv'])`. */
export const pathsReadBy = (sql: string): string[] =>
  (sql.match(fileLiterals) ?? [])
    .flatMap((found) => found.match(new RegExp(literal, "g")) ?? [])
    .map((text) => text.slice(1, -1).replaceAll("''", "'"))
    .filter((path) => !/^\w{2,}:\/\//.test(path));
