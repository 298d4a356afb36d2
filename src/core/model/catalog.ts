import type { Target } from "./target.js";

/** The catalog of the tables that are given none. DuckDB calls it after the file, up to the first dot. */
export function ownCatalog(target: Target): string | undefined {
  if (!("database" in target)) return "catalog" in target ? target.catalog : undefined;
  return target.database === ":memory:" ? "memory" : target.database.split(/[/\\]/).at(-1)?.split(".")[0];
}
