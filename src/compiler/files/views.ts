/**
 * A stored view holds the SQL that reads its files, which can change while its model does not: with the `key=value`
 * folders that are there, and between releases. Such a view is defined again, and is as fresh as it was.
 */

import { isGlob } from "../../backends/files/listing.js";
import { digest } from "../../core/fingerprint.js";
import type { Query } from "../../core/ir/nodes.js";
import { scansOf } from "../../core/ir/walk.js";
import type { TableName } from "../../core/relation.js";
import { writeDocument } from "../../core/state/document.js";
import { viewFilesKey } from "../../core/state/keys.js";
import { printFiles } from "../../dialects/duckdb/files.js";

/** The record of how a view reads its files. Undefined if it reads none. */
export function readingOf(
  view: TableName,
  query: Query,
): { readonly key: string; readonly document: string } | undefined {
  const sql = scansOf(query).flatMap(({ relation, columns }) =>
    isGlob(relation) ? printFiles({ ...relation, columns }) : [],
  );
  return sql.length === 0 ? undefined : { key: viewFilesKey(view), document: writeDocument({ sql: digest(sql) }) };
}
