/** What a target asks of a DuckDB that has just started: extensions, settings, secrets and attachments. */
import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { DuckDBConnection } from "@duckdb/node-api";
import type { Attachment, DuckDbTarget } from "../../core/model/target.js";
import { quoteName, quoteText } from "../../core/quote.js";

/** DuckDB takes these only as it starts. */
const atStart =
  /^(access_mode|allow_(unsigned_extensions|community_extensions|unredacted_secrets)|custom_user_agent|duckdb_api|disable_database_invalidation|extension_repository_directory)$/i;
/** These say where an extension comes from. */
const beforeExtensions = /^(extension_director(y|ies)|(custom|autoinstall)_extension_repository|home_directory)$/i;
/** These forbid the rest of the setup. */
const atEnd = /^(enable_external_access|disabled_filesystems|lock_configuration)$/i;

const settingsWhere = ({ settings = {} }: DuckDbTarget, test: (name: string) => boolean): [string, string][] =>
  Object.entries(settings).filter(([name]) => test(name));

const isStarting = (name: string): boolean => atStart.test(name) || beforeExtensions.test(name);

export const startingSettings = (target: DuckDbTarget): Record<string, string> =>
  Object.fromEntries(settingsWhere(target, isStarting).map(([name, value]) => [name.toLowerCase(), value]));

export function attachStatement({ path, alias, readOnly, options = [] }: Attachment): string {
  const all = [...options, ...(readOnly ? ["READ_ONLY"] : [])];
  const as = alias === undefined ? "" : ` AS ${quoteName(alias)}`;
  return `ATTACH IF NOT EXISTS ${quoteText(path)}${as}${all.length > 0 ? ` (${all.join(", ")})` : ""}`;
}

export async function setUp(
  connection: DuckDBConnection,
  target: DuckDbTarget,
  root: string,
  readOnly: boolean,
): Promise<void> {
  const { extensions = [], extensionSources = {}, createSecrets = [], attach = [] } = target;
  const set = async (settings: readonly (readonly [string, string])[]): Promise<void> => {
    for (const [name, value] of settings) await connection.run(`SET GLOBAL ${quoteName(name)} = ${quoteText(value)}`);
  };
  await set([["file_search_path", root]]);
  for (const name of extensions) {
    const source = Object.hasOwn(extensionSources, name) ? extensionSources[name] : undefined;
    const from = source === undefined ? "" : ` FROM ${/^\w+$/.test(source) ? source : quoteText(source)}`;
    const load = `LOAD ${quoteText(name)}`;
    await connection.run(load).catch(() => connection.run(`INSTALL ${quoteText(name)}${from}; ${load}`));
  }
  // After the extensions, which bring settings of their own.
  await set(settingsWhere(target, (name) => !isStarting(name) && !atEnd.test(name)));

  const present = attach.filter(({ path }) => !readOnly || !isAbsolute(path) || existsSync(path));
  const statements = [
    ...createSecrets,
    // DuckDB refuses a read-only database in memory.
    ...present.map((each) => attachStatement(readOnly && each.path !== ":memory:" ? { ...each, readOnly } : each)),
  ];
  // The type of a secret or an attachment names an extension, unless the target says whether to fetch those.
  const fetches =
    statements.length > 0 && settingsWhere(target, (name) => /^autoinstall_known/i.test(name)).length === 0;
  if (fetches) await set([["autoinstall_known_extensions", "true"]]);
  for (const statement of statements) await connection.run(statement);
  if (fetches) await set([["autoinstall_known_extensions", "false"]]);
  await set(settingsWhere(target, (name) => atEnd.test(name)).sort());
}
