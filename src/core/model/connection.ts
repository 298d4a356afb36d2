/** Other databases, whose tables are sources. ingot only reads them. */

export interface Connection {
  readonly system: "postgres" | "duckdb";
  /**
   * A URL, which is a secret, or the absolute path of a file. It throws if it names a variable that is not set, so a
   * command that does not connect needs none.
   */
  address(): string;
}
