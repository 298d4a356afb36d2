/** What a name in FROM stands for: a node of the project by its address or its table, or else a table of the target. */
import { ownCatalog } from "../core/model/catalog.js";
import { originOf, type Project, type ProjectNode } from "../core/model/project.js";
import { strategyOf } from "../core/model/strategy.js";
import { type TableName, tableKey, tableName } from "../core/relation.js";

export interface Named {
  readonly node: ProjectNode;
  /** A table named directly has no clock. */
  readonly byAddress: boolean;
}

export interface Names {
  node(path: readonly string[]): Named | undefined;
  /** The node that SQL means by this table. A source that is read in place has none. */
  at(table: TableName): ProjectNode | undefined;
  table(path: readonly string[]): TableName | undefined;
  /** Without the name of the target's own catalog. */
  local(table: TableName): TableName;
  /** Equal for two names of one table, with or without that catalog. */
  keyOf(table: TableName): string;
}

const prefixes = new Set(["smelt", "ingot"]);

export const hasPrefix = ([first = "", ...rest]: readonly string[]): boolean =>
  rest.length > 0 && prefixes.has(first.toLowerCase());

const isBuilt = (node: ProjectNode): boolean => node.kind !== "source" && strategyOf(node) !== "ephemeral";

const known = new WeakMap<Project, Names>();

export function namesOf(project: Project): Names {
  const names = known.get(project) ?? namesIn(project);
  known.set(project, names);
  return names;
}

function namesIn({ nodes, target, format }: Project): Names {
  const own = ownCatalog(target)?.toLowerCase();
  const local = (table: TableName): TableName =>
    table.catalog?.toLowerCase() === own ? tableName(table.schema, table.name) : table;
  const keyOf = (table: TableName): string => tableKey(local(table));
  const addresses = new Map(nodes.map((node) => [node.name.toLowerCase(), node]));
  const tables = new Map(nodes.map((node) => [keyOf(node.usualTable ?? node.table), node]));

  function table(path: readonly string[]): TableName | undefined {
    const [name, schema = target.schema, catalog, extra] = path.toReversed();
    return name === undefined || extra !== undefined ? undefined : { ...tableName(schema, name), catalog };
  }

  function node(path: readonly string[]): Named | undefined {
    const at = (parts: readonly string[]): ProjectNode | undefined => addresses.get(parts.join(".").toLowerCase());
    const addressed = (hasPrefix(path) ? at(path.slice(1)) : undefined) ?? at(path);
    const physical = table(path);
    const stored = physical && tables.get(keyOf(physical));
    // The other formats have only table names.
    const found = format === "native" ? (addressed ?? stored) : (stored ?? addressed);
    return found && { node: found, byAddress: format !== "native" || found === addressed };
  }

  // A source may be declared on a table that the project builds.
  const holders = new Map(
    [...nodes.filter((each) => each.kind === "source" && !originOf(each)), ...nodes.filter(isBuilt)].map((each) => [
      keyOf(each.usualTable ?? each.table),
      each,
    ]),
  );

  return { node, at: (named) => holders.get(keyOf(named)), table, local, keyOf };
}
