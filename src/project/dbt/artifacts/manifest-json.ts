/** manifest.json. */

import { posix, relative, resolve, sep } from "node:path";
import { type SourceFile, textOf } from "../../../core/diagnostic.js";
import { memoized } from "../../../core/memo.js";
import { groupsOf } from "../consumers.js";
import { digest, type Fields, fieldsIn, type JsonObject, jsonOf, objectAt, pick } from "../fields.js";
import { listedIn, sections } from "../graph.js";
import type { Manifest } from "../manifest.js";
import { isNode, nodeOf } from "../node.js";
import { groupOf, type Resource, uniqueId } from "../resource.js";
import { asWritten, descriptionOf } from "../schema-files.js";
import { selectorsJson } from "../selection/spec.js";
import { metadataOf, timeText } from "./metadata.js";

/** From the target folder. What is declared in a YAML file goes in a folder of that file's name. */
export function compiledPath({ owner, file }: Resource): string {
  const { original = "", path = "" } = file ?? {};
  const isOwnFile = posix.basename(original) === posix.basename(path);
  return posix.join("compiled", owner.name, original, isOwnFile ? "" : path);
}

/** With every macro that it may call, so that `state:modified` misses none. */
function compiledNode({ site, compiled, macros }: Manifest, resource: Resource): JsonObject {
  const parsed = nodeOf(resource);
  if (!isNode(resource)) return parsed;
  const node = { ...parsed, depends_on: { ...parsed.depends_on, macros: macros.namedBy(resource) } };
  const sql = compiled.get(resource);
  if (!sql) return node;
  const path = relative(site.options.root, resolve(site.flags.targetPath, compiledPath(resource)));
  return {
    ...node,
    ...{ compiled_path: path.replaceAll(sep, "/"), compiled: true, compiled_code: textOf(sql) },
    ...{ extra_ctes_injected: true, extra_ctes: [] },
  };
}

function macrosOf({ site, macros, contents }: Manifest): Fields[] {
  const { root } = site.options;
  const patches = new Map(
    contents
      .flatMap(({ declared }) => declared("macros"))
      .map((patch) => [`macro.${patch.owner.name}.${patch.entry.need("name")}`, patch]),
  );
  const fileOf = memoized((file: SourceFile) => asWritten(site, file));
  return macros.definitions().map(({ id, name, owner, block, text }) => {
    const patch = patches.get(id);
    const entry = patch?.entry;
    const setting = (key: string): Fields => ({
      ...fieldsIn(entry?.at(key).value),
      ...fieldsIn(entry?.at("config").at(key).value),
    });
    const config = { meta: setting("meta"), docs: { show: true, node_color: null, ...setting("docs") } };
    const path = relative(resolve(root, owner.folder), resolve(root, block.span.file.path)).replaceAll(sep, "/");
    return {
      ...{ name, resource_type: "macro", package_name: owner.name, path, original_file_path: path, unique_id: id },
      ...{
        macro_sql: fileOf(block.span.file)(text),
        depends_on: { macros: macros.calledIn(text, owner) },
        description: descriptionOf(entry) ?? "",
      },
      ...{
        ...config,
        patch_path: patch && `${owner.name}://${patch.file.original}`,
        supported_languages: null,
      },
      arguments: (entry?.at("arguments").items() ?? []).map((each) => ({
        ...pick(each, { name: "", type: null }),
        description: descriptionOf(each) ?? "",
      })),
    };
  });
}

/** Readers look up each macro that a node names, so those of dbt itself have an entry, without a text. */
function builtInMacro(id: string): JsonObject {
  const [, owner = "", name] = id.split(".");
  const place = { package_name: owner, path: "", original_file_path: "" };
  return { name, resource_type: "macro", ...place, unique_id: id, macro_sql: "", depends_on: { macros: [] } };
}

const docsOf = ({ contents }: Manifest): JsonObject[] =>
  contents
    .flatMap((each) => each.docs())
    .map(({ name, owner, file, text }) => ({
      ...{ name, resource_type: "doc", package_name: owner.name, path: file.path, original_file_path: file.original },
      ...{ unique_id: `doc.${owner.name}.${name}`, block_contents: text },
    }));

const byId = (entries: readonly JsonObject[]): JsonObject =>
  Object.fromEntries(entries.map((each) => [each.unique_id, each]));

function grouped<Item>(
  pairs: readonly (readonly [string, Item])[],
  keys: readonly string[] = [],
): Record<string, Item[]> {
  const groups = new Map(keys.map((key): [string, Item[]] => [key, []]));
  for (const [key, item] of pairs) (groups.get(key) ?? groups.set(key, []).get(key))?.push(item);
  return Object.fromEntries(groups);
}

export function manifestJson(manifest: Manifest): JsonObject {
  const { site, nodes, orphans, disabled, parents } = manifest;
  const listed = listedIn(manifest);
  const entries = new Map(sections.map((name) => [name, listed(name).map((each) => compiledNode(manifest, each))]));
  const ids = [...nodes, ...orphans].map(uniqueId);
  const edges = nodes
    .flatMap((each) => parents(each).map((parent) => [uniqueId(each), uniqueId(parent)] as const))
    .sort();
  const macros = macrosOf(manifest).map(jsonOf);
  const called = [...(entries.get("nodes") ?? []), ...macros].flatMap(
    (each) => objectAt(each, "depends_on").macros ?? [],
  );
  return {
    metadata: {
      ...metadataOf(site, "manifest/v12"),
      ...{ project_name: site.root.name, project_id: digest("md5", site.root.name), user_id: null },
      ...{
        send_anonymous_usage_stats: false,
        adapter_type: "duckdb",
        run_started_at: timeText(site.options.startedAt),
      },
      quoting: { database: true, schema: true, identifier: true, column: null },
    },
    ...Object.fromEntries([...entries].map(([name, each]) => [name, byId(each)])),
    macros: byId([...[...new Set(called.map(String))].map(builtInMacro), ...macros]),
    docs: byId(docsOf(manifest)),
    groups: jsonOf(groupsOf(manifest.contents)),
    ...{ functions: {}, selectors: selectorsJson(site) },
    disabled: grouped(disabled.map((each) => [uniqueId(each), nodeOf(each)])),
    parent_map: grouped(edges, ids),
    child_map: grouped(
      edges.map(([child, parent]) => [parent, child]),
      ids,
    ),
    group_map: grouped(
      nodes.flatMap((each) => [groupOf(each) ?? []].flat().map((group) => [group, uniqueId(each)] as const)),
    ),
  };
}
