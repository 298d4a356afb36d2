/** The columns of Parquet files, which have their types in their footers. */
import { pathList } from "../../backends/delta-files/paths.js";
import { onDisk } from "../../backends/files/globs.js";
import type { Remote } from "../../backends/remote/remote.js";
import { present } from "../../core/diagnostic.js";
import { memoized } from "../../core/lazy.js";
import { isInS3 } from "../../core/location.js";
import { quoteName } from "../../core/quote.js";
import type { FileSet } from "../../core/relation.js";
import { type Field, typeText } from "../../core/types.js";
import type { Inspector } from "../context.js";
import { duckdbQuery, textColumns } from "../duckdb-query.js";
import { type Survey, surveyFiles } from "./survey.js";
import type { Batch, Surveys } from "./surveys.js";

/** One for each file. Of the files that have the same schema, one is looked at. */
async function surveysOf(reader: Inspector, files: ReturnType<typeof onDisk>): Promise<Survey[]> {
  const node = "name, type, type_length, repetition_type, num_children, converted_type, scale, precision, logical_type";
  const { rows } = await reader.rows(duckdbQuery(textColumns(2))`
    SELECT file_name, first_value(file_name) OVER (PARTITION BY bit_xor(md5_number(CAST(row(column_id, ${node}) AS VARCHAR))) ORDER BY file_name)
    FROM parquet_schema(${pathList(files.listed)}) GROUP BY file_name`);
  const like = new Map(rows.map(([file, first]) => [file, first]));
  const surveyOf = memoized((path: string) => surveyFiles(reader, { ...files, listed: [path] }));
  return Promise.all(files.listed.map((path) => surveyOf(present(like.get(path) ?? undefined, "schema"))));
}

/** DuckDB unites any number of local files at once. Objects are surveyed singly, so that a new one fetches no other. */
export async function parquetColumns(
  { remote, surveys, reader }: { readonly remote: Remote; readonly surveys: Surveys; readonly reader: Inspector },
  files: FileSet,
  listed: Batch,
): Promise<readonly Field[]> {
  const found = isInS3(files.path)
    ? await surveys.ofAll(
        "surveys",
        files,
        listed.map((file) => [file]),
        (group) => surveysOf(reader, onDisk(remote, files, group.flat())),
      )
    : await surveys.ofEach("surveys", files, [listed], (local) => surveyFiles(reader, local));
  if (found.length === 1) return present(found[0]).columns;
  const nulls = found.map(({ columns }) =>
    columns.map(({ name, type }) => `CAST(NULL AS ${typeText(type)}) AS ${quoteName(name)}`),
  );
  const sql = `(${nulls.map((items) => `SELECT ${items.join(", ")}`).join(" UNION ALL BY NAME ")})`;
  return present(await reader.describe({ kind: "external", sql })).columns;
}
