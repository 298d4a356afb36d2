/** What `state:modified` and its like select: the differences between two manifests, whether ingot or dbt wrote them. */
import { isDeepStrictEqual } from "node:util";
import { own } from "../jinja/index.js";
import { isObject, type Json, type JsonObject, objectAt, objectsAt } from "./fields.js";
import { sections } from "./graph.js";

/** Whether two entries of one unique id agree. */
type Same = (now: JsonObject, old: JsonObject) => boolean;

const equal = (a: Json | undefined, b: Json | undefined): boolean => isDeepStrictEqual(a ?? null, b ?? null);
const at = (node: JsonObject, path: string): Json | undefined =>
  path.split(".").reduce<Json | undefined>((value, key) => (isObject(value) ? value[key] : undefined), node);
const same =
  (...paths: string[]): Same =>
  (now, old) =>
    paths.every((path) => equal(at(now, path), at(old, path)));
const all =
  (...tests: Same[]): Same =>
  (now, old) =>
    tests.every((test) => test(now, old));

const testSettings = "severity where limit fail_calc warn_if error_if store_failures store_failures_as".split(" ");

/** These say where a node is stored and how it is selected, and not what it holds. */
function uncompared(kind: Json | undefined): string[] {
  if (kind === "source" || kind === "exposure") return [];
  return kind === "metric" ? ["group"] : ["alias", "schema", "database", "tags", "group"];
}

const sameConfig: Same = (now, old) => {
  const [mine, theirs] = [objectAt(now, "unrendered_config"), objectAt(old, "unrendered_config")];
  const keys = now.resource_type === "test" ? testSettings : Object.keys({ ...mine, ...theirs });
  const skipped = uncompared(now.resource_type);
  return keys.every((key) => skipped.includes(key) || isDeepStrictEqual(mine[key], theirs[key]));
};

const sameBody: Same = (now, old) => same(now.resource_type === "seed" ? "checksum" : "raw_code")(now, old);

const sameRelation: Same = (now, old) =>
  now.resource_type === "source"
    ? same("database", "schema", "identifier")(now, old)
    : same("unrendered_config.database", "unrendered_config.schema", "unrendered_config.alias")(now, old);

const columnsOf = (node: JsonObject): Map<string, JsonObject> =>
  new Map(Object.keys(objectAt(node, "columns")).map((name) => [name, objectAt(objectAt(node, "columns"), name)]));

const sameDescriptions: Same = (now, old) => {
  const described = (node: JsonObject) => new Map([...columnsOf(node)].map(([name, each]) => [name, each.description]));
  if (at(now, "config.persist_docs.relation") && now.description !== old.description) return false;
  return !at(now, "config.persist_docs.columns") || isDeepStrictEqual(described(now), described(old));
};

const sameContract: Same = (now, old) =>
  now.resource_type !== "model" || same("contract.enforced", "contract.checksum")(now, old);

const sameParents: Same = (now, old) => {
  const parents = (node: JsonObject) => new Set([at(node, "depends_on.nodes")].flat());
  return isDeepStrictEqual(parents(now), parents(old));
};

const sameNode = all(sameBody, sameConfig, sameDescriptions, sameRelation, sameContract, same("fqn"));

const sameByKind: Readonly<Record<string, Same>> = {
  model: all(sameNode, same("latest_version", "access", "deprecation_date")),
  test: (now, old) => (now.test_metadata ? all(sameConfig, same("fqn")) : sameNode)(now, old),
  unit_test: same("checksum"),
  source: all(sameRelation, sameConfig, same("fqn", "quoting", "freshness", "loaded_at_field", "external")),
  exposure: all(sameConfig, sameParents, same("fqn", "type", "owner", "maturity", "url", "description", "label")),
  metric: all(sameConfig, same("type", "description", "label")),
  semantic_model: same(
    "description",
    "defaults",
    "entities",
    "dimensions",
    "measures",
    "config",
    "primary_entity",
    "group",
  ),
  saved_query: same(
    ...["query_params.metrics", "query_params.group_by", "query_params.where"],
    ...["description", "label", "config", "group", "exports", "tags"],
  ),
};

/** dbt's own macros differ between ingot and dbt in their text, and not in what they do. */
const isBuiltIn = (id: string): boolean => /^macro\.dbt(_duckdb)?\./.test(id);

/** Whether a node calls a macro that is new or edited, however indirectly. */
function macroTest(current: JsonObject, saved: JsonObject): (node: JsonObject) => boolean {
  const [now, old] = [objectAt(current, "macros"), objectAt(saved, "macros")];
  const called = (node: JsonObject): string[] => [at(node, "depends_on.macros") ?? []].flat().map(String);
  const isEdited = (id: string): boolean =>
    !isBuiltIn(id) && objectAt(now, id).macro_sql !== objectAt(old, id).macro_sql;
  return (node) => {
    const reached = new Set(called(node));
    for (const id of reached) for (const next of called(objectAt(now, id))) reached.add(next);
    return [...reached].some(isEdited);
  };
}

const entriesOf = (manifest: JsonObject): Map<string, JsonObject> =>
  new Map(
    sections.flatMap((name) =>
      Object.keys(objectAt(manifest, name)).map((id) => [id, objectAt(objectAt(manifest, name), id)] as const),
    ),
  );

export const stateSelectors = [
  ...["new", "old", "modified", "unmodified", "modified.body", "modified.configs", "modified.relation"],
  ...["modified.persisted_descriptions", "modified.macros", "modified.contract"],
];

/** The unique ids that `state:<selector>` picks. Undefined if it is none of `stateSelectors`. */
export function selectByState(current: JsonObject, saved: JsonObject, selector: string): Set<string> | undefined {
  type Picks = (now: JsonObject, old: JsonObject | undefined) => boolean;
  const callsEdited = macroTest(current, saved);
  const nodeKinds = ["model", "snapshot", "seed", "test", "analysis", "operation"];
  const differs =
    (test: Same, ...more: string[]): Picks =>
    (now, old) =>
      [...nodeKinds, ...more].includes(String(now.resource_type)) && !(old && test(now, old));
  const modified: Picks = (now, old) => {
    const kind = String(now.resource_type);
    // In dbt, a source, an exposure or a metric that is new is not modified.
    const isSame = old
      ? (own(sameByKind, kind) ?? sameNode)(now, old)
      : !nodeKinds.includes(kind) && kind !== "unit_test";
    return !isSame || callsEdited(now);
  };
  const picks = own<Picks>(
    {
      ...{ new: (_, old) => !old, old: (_, old) => old !== undefined, modified },
      unmodified: (now, old) => !modified(now, old),
      "modified.body": differs(sameBody),
      "modified.configs": differs(sameConfig, "source", "exposure", "metric", "semantic_model", "saved_query"),
      "modified.relation": differs(sameRelation, "source"),
      "modified.persisted_descriptions": differs(sameDescriptions),
      "modified.contract": differs(sameContract),
      "modified.macros": callsEdited,
    },
    selector,
  );
  const before = entriesOf(saved);
  return picks && new Set([...entriesOf(current)].flatMap(([id, now]) => (picks(now, before.get(id)) ? id : [])));
}

export interface BrokenContract {
  readonly id: string;
  /** dbt fails for a model that has versions, and warns of any other. */
  readonly isVersioned: boolean;
  readonly changes: readonly string[];
}

/** A size, as in `varchar(10)`, may change. */
const baseType = (column: JsonObject): string => String(column.data_type).replace(/\(.*/s, "").trim().toLowerCase();

function breakingChanges(now: JsonObject | undefined, old: JsonObject, today: string): string[] {
  if (!now) return old.deprecation_date && String(old.deprecation_date) < today ? [] : ["it was removed or disabled"];
  if (!at(now, "contract.enforced")) return ["its contract is no longer enforced"];
  const enforces = (node: JsonObject): boolean =>
    ["table", "incremental"].includes(String(at(node, "config.materialized")));
  const lost = (before: JsonObject, after: JsonObject, of: string): string[] =>
    objectsAt(before, "constraints")
      .filter(
        (each) =>
          enforces(old) && !(enforces(now) && objectsAt(after, "constraints").some((kept) => equal(kept, each))),
      )
      .map(({ type }) => `the ${type} constraint of ${of} is gone`);
  const columns = columnsOf(now);
  return [
    ...[...columnsOf(old)].flatMap(([name, before]) => {
      const after = columns.get(name);
      if (!after) return `the column ${name} is gone`;
      const retyped =
        baseType(before) === baseType(after) ? [] : [`${name} was ${before.data_type} and is ${after.data_type}`];
      return [...retyped, ...lost(before, after, name)];
    }),
    ...lost(old, now, "the model"),
  ];
}

/** The enforced contracts of `saved` that their readers can no longer rely on. `today` is an ISO time. */
export function brokenContracts(current: JsonObject, saved: JsonObject, today: string): BrokenContract[] {
  const now = entriesOf(current);
  return [...entriesOf(saved)].flatMap(([id, old]) => {
    const changes =
      old.resource_type === "model" && at(old, "contract.enforced") ? breakingChanges(now.get(id), old, today) : [];
    return changes.length > 0 ? { id, isVersioned: (old.version ?? null) !== null, changes } : [];
  });
}
