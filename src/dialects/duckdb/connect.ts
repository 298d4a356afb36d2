import type { DuckDBConnection, DuckDBInstance } from "@duckdb/node-api";
import * as duckdb from "@duckdb/node-api";

/** ingot downloads nothing unless the target asks for an extension by name. */
export const openInstance = (path: string, settings: Readonly<Record<string, string>> = {}): Promise<DuckDBInstance> =>
  duckdb.DuckDBInstance.create(path, { autoinstall_known_extensions: "false", ...settings });

/** The host's time zone and calendar must not reach any result. */
export const sessionSettings = ["SET TimeZone = 'UTC'", "SET Calendar = 'gregorian'"] as const;

export async function connect(instance: DuckDBInstance): Promise<DuckDBConnection> {
  const connection = await instance.connect();
  await connection.run(sessionSettings.join("; "));
  return connection;
}
