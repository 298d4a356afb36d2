/** What a model says of its table: where it is, what the model was called before, and what runs around a write. */
import { defaultTable, lastPart, withoutPrefix } from "../../core/address.js";
import { type Span, usageError } from "../../core/diagnostic.js";
import { abilitiesOf } from "../../core/model/abilities.js";
import { ownCatalog } from "../../core/model/catalog.js";
import type { Hook, Model } from "../../core/model/project.js";
import { quoteTable } from "../../core/quote.js";
import { type TableName, tableName } from "../../core/relation.js";
import { didYouMean } from "../../core/suggest.js";
import { sameName } from "../../core/types.js";
import { isRecord, keysOf, type Yaml } from "../yaml.js";
import type { Config } from "./config.js";
import type { PlaceOf } from "./layers.js";
import type { ModelSettings } from "./schemas.js";

const badValue = (span: Span, message: string, help: string): Error =>
  usageError({ code: "bad-value", message, help, span });

/** A setting may be a map from target to value. This is the place of the chosen target's. */
function onTarget({ targetNames: targets, target }: Config, place: Yaml): Yaml {
  if (!isRecord(place.value)) return place;
  const unknown = keysOf(place).find((key) => !targets.includes(key));
  if (unknown === undefined) return place.at(target.name);
  const help = `${didYouMean(unknown, targets)}The targets are ${targets.join(", ")}.`;
  throw badValue(place.at(unknown).keySpan, `There is no target named ${unknown}.`, help);
}

/** The items of a list, or the one value. */
function itemsAt(place: Yaml): Yaml[] {
  if (Array.isArray(place.value)) return place.value.map((_, at) => place.at(at));
  return place.value === undefined ? [] : [place];
}

/** Hive's limit. With the suffix of an environment or a helper, it still fits the name of a folder. */
const MOST_BYTES = 128;

/** Why a name cannot be stored. On a lake it is a folder's, and in the state a dot parts it from its schema. */
function flawOf({ target }: Config, name: string): string | undefined {
  if (/[./\\%\p{Cc}]|^\s|\s$/u.test(name))
    return "it has a dot, a slash, a percent sign or a control character, or a space at one end";
  if (Buffer.byteLength(name) > MOST_BYTES) return `it is longer than ${MOST_BYTES} bytes`;
  if (name.toLowerCase() === "_delta_log") return "Delta keeps its log under that name";
  const isPlain = abilitiesOf(target).dialect !== "spark" || /^\w+$/.test(name);
  return isPlain ? undefined : "Spark takes only the letters a to z, digits and underscores";
}

const reservedSchemas = [
  [/^_ingot$|__ingot$|__env_|__test_\d+$/i, "ingot keeps such schemas for its own tables"],
  [/^(information_schema|pg_catalog|system|temp|global_temp)$/i, "the database keeps that name for itself"],
] as const;

function checkedName(config: Config, what: "schema" | "table", name: string, span: Span): string {
  const reserved = what === "schema" ? reservedSchemas.find(([pattern]) => pattern.test(name))?.[1] : undefined;
  const flaw = flawOf(config, name) ?? reserved;
  if (flaw === undefined) return name;
  const help = `Choose another ${what === "schema" ? "schema" : "alias"}, of letters, digits and underscores.`;
  throw badValue(span, `${JSON.stringify(name)} cannot name a ${what}: ${flaw}.`, help);
}

/** A schema of its own tells a model apart as its folders did, so its table is called by its last part alone. */
export function chosenTable(config: Config, name: string, { alias }: ModelSettings, placeOf: PlaceOf): TableName {
  const usual = defaultTable(config.target.schema, name);
  const { value, span } = onTarget(config, placeOf("schema"));
  const own = alias === undefined ? undefined : checkedName(config, "table", alias, placeOf("alias").span);
  if (typeof value !== "string") return { ...usual, name: own ?? usual.name };
  return tableName(
    checkedName(config, "schema", value, span),
    own ?? checkedName(config, "table", lastPart(name), span),
  );
}

export const formerNames = ({ renamed_from: names }: ModelSettings, placeOf: PlaceOf): Model["renamedFrom"] =>
  names &&
  itemsAt(placeOf("renamed_from")).map(({ value, span }) => {
    const name = withoutPrefix(String(value)).normalize();
    if (!/[/\\\p{Cc}]|^\.|\.\.|\.$|^$/u.test(name)) return { name, span };
    const help = "Write the address that the model had, such as shop.orders for models/shop/orders.sql.";
    throw badValue(span, `${JSON.stringify(value)} is not an address.`, help);
  });

const THIS = /\{\{\s*this\s*\}\}/g;

function hookAt({ value, span }: Yaml, table: TableName): Hook {
  const sql = String(value);
  const [other] = /\{\{-?\s*[a-z_]\w*\s*(?:[(.|].*?)?\}\}/i.exec(sql.replaceAll(THIS, "")) ?? [];
  if (other === undefined) return { sql: sql.replaceAll(THIS, () => quoteTable(table)), span };
  throw badValue(span, `A hook is plain SQL, so ${other} means nothing in it.`, "Only {{ this }} is filled in.");
}

export function hooksOf(config: Config, table: TableName, placeOf: PlaceOf): Model["hooks"] {
  const catalog = ownCatalog(config.target);
  // Where a database and a schema have one name, DuckDB wants both.
  const named = sameName(catalog ?? "", table.schema) ? { ...table, catalog } : table;
  const hooksAt = (key: "pre_hook" | "post_hook"): Hook[] =>
    itemsAt(onTarget(config, placeOf(key))).map((place) => hookAt(place, named));
  const [before, after] = [hooksAt("pre_hook"), hooksAt("post_hook")];
  return before.length + after.length > 0 ? { before, after } : undefined;
}
