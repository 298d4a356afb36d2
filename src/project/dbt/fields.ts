/** The entries of dbt's manifest are written once as fields, which become values for templates and JSON for files. */
import { hash } from "node:crypto";
import { HostObject, str, Undefined, type Value } from "../jinja/index.js";
import type { Entry } from "./entry.js";

/** Undefined is None. */
export type Field = Value | undefined | readonly Field[] | Fields;
export interface Fields {
  readonly [name: string]: Field;
}

export type Json = null | boolean | number | string | readonly Json[] | JsonObject;
export interface JsonObject {
  readonly [name: string]: Json | undefined;
}

export const isList = (field: Field): field is readonly Field[] => Array.isArray(field);

export const dictOf = (fields: Fields): Map<Value, Value> =>
  new Map(Object.entries(fields).map(([name, field]) => [name, fieldValue(field)]));

function fieldValue(field: Field): Value {
  if (typeof field !== "object" || field === null) return field ?? null;
  if (isList(field)) return field.map(fieldValue);
  return field instanceof Map || field instanceof HostObject || field instanceof Undefined ? field : dictOf(field);
}

export function jsonOf(fields: Fields): JsonObject {
  const json: Record<string, Json> = {};
  for (const name in fields) if (name !== "__proto__") json[name] = fieldJson(fields[name]);
  return json;
}

/** dbt keeps the dates and times of YAML as text in ISO form. */
export const isoText = (value: Value): string => str(value).replace(/^(\d{4}-\d\d-\d\d) /, "$1T");

function fieldJson(field: Field): Json {
  if (typeof field === "string" || typeof field === "boolean" || typeof field === "number") return field;
  if (typeof field === "bigint") return Number(field);
  if (field === undefined || field === null || field instanceof Undefined) return null;
  if (isList(field)) return field.map(fieldJson);
  if (typeof field === "function" || field instanceof HostObject) return isoText(field);
  return jsonOf(field instanceof Map ? fieldsIn(field) : field);
}

/** The items of a dict. Anything else has none. */
export const fieldsIn = (value: Value | undefined): Readonly<Record<string, Value>> =>
  Object.fromEntries(value instanceof Map ? [...value].map(([key, item]) => [str(key), item]) : []);

/** Just the keys of `defaults`, each with what the entry says of it. */
export const pick = (entry: Entry | undefined, defaults: Fields): Fields =>
  Object.fromEntries(Object.entries(defaults).map(([key, fallback]) => [key, entry?.at(key).value ?? fallback]));

export const textsOf = (entry: Entry | undefined): string[] => entry?.items().flatMap(({ text }) => text ?? []) ?? [];

export const digest = (algorithm: "md5" | "sha256", text: string | Uint8Array): string => hash(algorithm, text);

/** Python does not strip a byte-order mark. */
export const checksumOf = (text: string): Fields => ({
  name: "sha256",
  checksum: digest("sha256", text.startsWith("\uFEFF") ? text.trimEnd() : text.trim()),
});

export const isObject = (json: Json | undefined): json is JsonObject =>
  typeof json === "object" && json !== null && !Array.isArray(json);

/** A saved file may hold anything, so what is not an object counts as an empty one. */
export function objectAt(parent: JsonObject, key: string): JsonObject {
  const json = parent[key];
  return isObject(json) ? json : {};
}

export const objectsAt = (parent: JsonObject, key: string): JsonObject[] => [parent[key]].flat().filter(isObject);
