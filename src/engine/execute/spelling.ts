/** Writes as statements for people to read, or to run themselves. */

import type { Backend } from "../../backends/backend.js";
import { attachStatement } from "../../backends/embedded/set-up.js";
import { abilitiesOf } from "../../core/model/abilities.js";
import type { Project } from "../../core/model/project.js";
import type { Attachment, Target } from "../../core/model/target.js";
import { resultSettings } from "../../core/plan/basis.js";
import type { Write } from "../../core/plan/write.js";
import { creates } from "../../core/plan/write.js";
import { quoteName, quoteText } from "../../core/quote.js";
import type { TableName } from "../../core/relation.js";
import { companionTable, foreignCatalog, tableName } from "../../core/relation.js";
import { sessionSettings } from "../../dialects/duckdb/connect.js";

const isSpark = ({ traits }: Pick<Backend, "traits">): boolean => traits.dialect === "spark";

/** Where printed statements keep the rows that a run stages. Spark has no temporary tables. */
export const stagingTable = (target: Target, name: string): TableName =>
  abilitiesOf(target).dialect === "spark"
    ? companionTable(tableName(target.schema, "staged"), name)
    : { ...tableName("main", `_ingot_${name}`), catalog: "temp" };

export const asTransaction = (backend: Pick<Backend, "traits">, statements: readonly string[]): readonly string[] =>
  statements.length > 0 && backend.traits.transactional ? ["BEGIN", ...statements, "COMMIT"] : statements;

/** `isWritten` says that earlier statements have written the table, so that the target cannot tell what it is like. */
export async function spell(backend: Backend, write: Write, isWritten: boolean): Promise<readonly string[]> {
  // A backend spells a write by what it last saw under that name.
  if (!isWritten && write.table.catalog !== "temp") await backend.describe(write.table);
  if (!isSpark(backend)) return backend.statements(write);
  const { createSchema, drop, writeStatements } = await import("../../dialects/spark/statements.js");
  if (write.kind === "drop" && isWritten) return [drop("table", write.table)];
  const own = isWritten ? writeStatements(write, () => undefined) : backend.statements(write);
  return [...(creates(write) ? [createSchema(write.table)] : []), ...own];
}

function otherFiles({ nodes, connections }: Project): Attachment[] {
  const used = new Set(nodes.map((node) => node.kind === "source" && node.foreign?.connection));
  return [...(connections ?? [])]
    .filter(([name, { system }]) => system === "duckdb" && used.has(name))
    .map(([name, { address }]) => ({ path: address(), alias: foreignCatalog(name), readOnly: true }));
}

/** What a new connection needs before the statements mean what they mean in a run. */
export async function sessionStatements(project: Project): Promise<readonly string[]> {
  const { target, root, format } = project;
  if (abilitiesOf(target).dialect === "spark") {
    const { olderSettings, sparkSettings } = await import("../../dialects/spark/settings.js");
    return Object.entries({ ...sparkSettings, ...olderSettings.settings }).map(
      ([name, value]) => `SET ${name} = ${value}`,
    );
  }
  const { extensions = [], attach = [], sessionSettings: own = {} } = "database" in target ? target : {};
  // Another tool's SQL names its files from the project's folder.
  const settings = { ...(format !== "native" && { file_search_path: root }), ...resultSettings(target), ...own };
  return [
    ...sessionSettings,
    ...extensions.map((name) => `LOAD ${quoteText(name)}`),
    ...Object.entries(settings).map(([name, value]) => `SET ${quoteName(name)} = ${quoteText(value)}`),
    ...[...attach, ...otherFiles(project)].map(attachStatement),
  ];
}
