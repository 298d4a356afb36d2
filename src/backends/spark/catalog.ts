/** What the server's catalog holds. None of these statements starts a Spark job of its own. */
import { digest } from "../../core/fingerprint.js";
import type { TableName } from "../../core/relation.js";
import { quoteName, quoteTable } from "../../dialects/spark/quote.js";
import type { Shape } from "../../dialects/spark/statements.js";
import { type Properties, withNotedType } from "../../dialects/spark/table-options.js";
import { fromSparkType } from "../../dialects/spark/types.js";
import type { Runner } from "./pool.js";
import { errorClassOf } from "./thrift/errors.js";
import type { RawResult } from "./thrift/session.js";

/** For `catch`: what is certainly not there becomes undefined, and any other failure stays one. */
export function ifMissing(error: unknown): undefined {
  if (["TABLE_OR_VIEW_NOT_FOUND", "SCHEMA_NOT_FOUND"].includes(errorClassOf(error) ?? "")) return undefined;
  throw error;
}

type Line = readonly [label: string, value: string];

/** DESCRIBE lists the columns, then sections under headings that start with `#`. A column always has a type. */
function sectionsOf({ rows }: RawResult): Map<string, Line[]> {
  let lines: Line[] = [];
  const sections = new Map([["", lines]]);
  for (const [label, value] of rows.map((row): Line => [String(row[0]), String(row[1] ?? "")])) {
    if (value === "" && label.startsWith("#")) {
      lines = [];
      sections.set(label, lines);
    } else if (value !== "" && label !== "# col_name") lines.push([label, value]);
  }
  return sections;
}

/** `[a=1, b=2]`. A value that holds a comma comes out cut, but none that ingot reads does. */
const readProperties = (list = "[]"): Properties =>
  Object.fromEntries(
    list
      .slice(1, -1)
      .split(",")
      .map((entry) => entry.trim().split("=", 2)),
  );

export async function describeTable(runner: Runner, table: TableName): Promise<Shape | undefined> {
  const result = await runner.run(`DESCRIBE TABLE EXTENDED ${quoteTable(table)}`).catch(ifMissing);
  if (!result) return undefined;
  const sections = sectionsOf(result);
  const details = new Map(sections.get("# Detailed Table Information"));
  const properties = readProperties(details.get("Table Properties"));
  return {
    kind: details.get("Type") === "VIEW" ? "view" : "table",
    columns: (sections.get("") ?? []).map(([name, type]) =>
      withNotedType({ name, type: fromSparkType(type) }, properties),
    ),
    isDelta: details.get("Provider")?.toLowerCase() === "delta",
    partitionedBy: (sections.get("# Partition Information") ?? []).map(([name]) => name),
    properties,
    definition: details.get("View Text"),
  };
}

/** With its views. Undefined if there is no such schema. */
export async function listTables(runner: Runner, schema: string): Promise<string[] | undefined> {
  const result = await runner.run(`SHOW TABLES IN ${quoteName(schema)}`).catch(ifMissing);
  return result?.rows.flatMap(([, name, isTemporary]) => (isTemporary ? [] : String(name))).sort();
}

export async function listSchemas(runner: Runner): Promise<string[]> {
  const { rows } = await runner.run("SHOW SCHEMAS");
  // Spark quotes a name that is no identifier, such as one of digits alone.
  return rows.map(([name]) => String(name).replaceAll("`", "")).sort();
}

const UPKEEP = ["OPTIMIZE", "VACUUM START", "VACUUM END", "REORG", "SET TBLPROPERTIES", "UNSET TBLPROPERTIES"];

/** Names the last commit that can have changed a Delta table's rows. Its time tells a table from one made again. */
export async function lastCommit(runner: Runner, table: TableName): Promise<string | undefined> {
  for (const limit of [1, 200]) {
    const { names, rows } = await runner.run(`DESCRIBE HISTORY ${quoteTable(table)} LIMIT ${limit}`);
    const commit = rows.find((row) => !UPKEEP.includes(String(row[names.indexOf("operation")])));
    if (commit) return `version ${commit[names.indexOf("version")]} at ${commit[names.indexOf("timestamp")]}`;
  }
  return undefined;
}

/** The same for as long as a table or view is. Undefined for what is missing, or keeps no history. */
export async function sealOf(runner: Runner, table: TableName): Promise<string | undefined> {
  try {
    return await lastCommit(runner, table);
  } catch (error) {
    if (errorClassOf(error) === "TABLE_OR_VIEW_NOT_FOUND") return undefined;
    const shape = await describeTable(runner, table);
    if (shape?.isDelta) throw error;
    return shape?.definition && `view ${digest(shape.definition)}`;
  }
}
