import type { ProjectNode } from "../../../core/model/project.js";
import type { TableName } from "../../../core/relation.js";

/** The node, stored in another table. SQL that names its usual table still means the node. */
export const movedTo = (node: ProjectNode, table: TableName): ProjectNode => ({
  ...node,
  table,
  usualTable: node.usualTable ?? node.table,
});
