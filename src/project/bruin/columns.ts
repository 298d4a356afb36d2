/** Bruin loads seeds and the results of Python through one loader, which has its own names and types for columns. */
import { own } from "../jinja/index.js";
import type { AssetSettings } from "./schemas.js";

/** It has one size of number, and takes other engines' names. */
const loaderTypes = { float: "DOUBLE", float64: "DOUBLE", number: "DOUBLE", int: "BIGINT", integer: "BIGINT" };

export const loadedType = (type: string): string => own(loaderTypes, type.toLowerCase()) ?? type;

/** `LocationID` is `location_id`. Letters of any alphabet are kept. */
const snakeCase = (name: string): string =>
  name
    .trim()
    .replace(/([^_])([A-Z][a-z])/g, "$1_$2")
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, "_")
    .replace(/^(?=\d)/, "_")
    .toLowerCase();

/** The name that a column of the file or the data frame has in the table. */
export function loadedName({ parameters, columns = [] }: AssetSettings, name: string): string {
  const declared = columns.find(({ source_column: source }) => source === name)?.name ?? name;
  return parameters?.schema_naming === "direct" ? declared : snakeCase(declared);
}

/** The setting of the loader's that would change the rows, and that ingot does not have. */
export function unknownToLoader({ parameters = {}, columns = [] }: AssetSettings): string | undefined {
  const changing = [
    "mask",
    "sql_limit",
    "sql_exclude_columns",
    "trim_whitespace",
    "no_inference",
    "incremental_strategy",
  ];
  if (columns.some(({ mask }) => mask)) return "mask";
  if (String(parameters.schema_contract ?? "evolve") !== "evolve") return "schema_contract";
  return changing.find((key) => String(parameters[key] ?? false) !== "false");
}
