/** The adapter's methods with which a project's own materialization writes files, as dbt-duckdb's `external` does. */
import { posix } from "node:path";
import { textLiteral } from "../../core/token.js";
import { type Dict, fn, own, str, truthy, type Value } from "../jinja/index.js";
import type { Names } from "./builtins.js";

const compressions: Readonly<Record<string, string>> = { ".gz": "gzip", ".zst": "zstd" };

const lowered = (options: Value | undefined): Dict =>
  new Map([...(options instanceof Map ? options : [])].map(([key, value]) => [str(key).toLowerCase(), value]));

/** With what the path implies. */
function completed(path: string, given: Value | undefined): Dict {
  const options = lowered(given);
  const fill = (key: string, value: Value): unknown => options.has(key) || options.set(key, value);
  const compression = own(compressions, posix.extname(path).toLowerCase());
  const extension = posix
    .extname(compression ? posix.parse(path).name : path)
    .slice(1)
    .toLowerCase();
  const implies = !options.has("format") && extension !== "";
  fill("format", extension || (options.has("delimiter") ? "csv" : "parquet"));
  if (implies && compression) fill("compression", compression);
  if (options.get("format") === "csv") fill("header", 1n);
  const parts = str(options.get("partition_by"));
  return /^[^(].*,/.test(parts) ? options.set("partition_by", `(${parts})`) : options;
}

function optionText([key, value]: [Value, Value]): string {
  const isText = ["delimiter", "quote", "escape", "null"].includes(str(key)) && !/^'.*'$/s.test(str(value));
  return `${str(key)} ${isText ? textLiteral(str(value)) : str(value)}`;
}

function readLocation(path: string, options: Dict): string {
  const isOn = (key: string): boolean => truthy(options.get(key)) && !/^(false|0|f|no|n)$/i.test(str(options.get(key)));
  const depth = isOn("partition_by") ? str(options.get("partition_by")).split(",").length : 0;
  if (depth === 0 && !isOn("per_thread_output")) return path;
  const format = str(options.get("format") ?? "parquet").toLowerCase();
  const compression = str(options.get("compression")).replaceAll("'", "").toLowerCase();
  const suffix = format === "parquet" ? "" : Object.keys(compressions).find((key) => compressions[key] === compression);
  return `${path}${"/*".repeat(depth + 1)}.${str(options.get("file_extension") ?? format)}${suffix ?? ""}`;
}

export const copyMethods: Names = {
  external_write_options: fn(["write_location", "rendered_options"], (path, given) => {
    const options = completed(str(path), given);
    // The caller goes on to read the format from its own dict.
    if (given instanceof Map) for (const [key, value] of options) given.set(key, value);
    return [...options].map(optionText).join(", ");
  }),
  external_read_location: fn(["write_location", "rendered_options"], (path, options) =>
    readLocation(str(path), lowered(options)),
  ),
};
