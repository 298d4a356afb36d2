/** `persist_docs` and `indexes`, as what a table is to be given. */
import type { Annotations } from "../../core/model/project.js";
import type { Secrets } from "../../core/secrets/secrets.js";
import { str, truthy, type Value } from "../jinja/index.js";
import { badSetting, listOf, textAt } from "./config.js";
import { columnsOf, type Resource } from "./resource.js";
import { descriptionOf } from "./schema-files.js";

function indexOf({ config, span }: Resource, given: Value): Annotations["indexes"][number] {
  const columns = given instanceof Map ? listOf(given.get("columns")).map(str) : [];
  if (!(given instanceof Map) || columns.length === 0)
    throw badSetting(config, "indexes", span, "a list such as [{columns: [id], unique: true}]");
  return { columns, unique: truthy(given.get("unique")) };
}

export function annotationsOf(resource: Resource, secrets: Secrets | undefined): Annotations | undefined {
  const { kind, config, properties } = resource;
  const persists = (what: string): boolean => {
    const docs = config.get("persist_docs")?.value;
    return docs instanceof Map && truthy(docs.get(what));
  };
  const hasIndexes = kind !== "source" && textAt(config, "materialized") !== "view";
  const comment = persists("relation") ? descriptionOf(properties[1]) || descriptionOf(properties[0]) : undefined;
  const columns = (persists("columns") ? columnsOf(resource) : []).map((entry) => ({
    name: entry.need("name"),
    comment: descriptionOf(entry) ?? "",
  }));
  const indexes = hasIndexes ? listOf(config.get("indexes")?.value).map((each) => indexOf(resource, each)) : [];
  const all = comment || columns.length + indexes.length > 0 ? { comment, columns, indexes } : undefined;
  return secrets?.hideIn(all) ?? all;
}
