/** Input past these is refused before any work is done on it. */
export const limits = {
  fileBytes: 4 * 1024 * 1024,
  seedBytes: 256 * 1024 * 1024,
  nesting: 500,
  /** In one query. DuckDB's parser takes about 4 kB for each. */
  tokens: 250_000,
  partitions: 100_000,
} as const;
