/**
 * A table's files as SQL that stands alone. DuckDB reads the Parquet; the log supplies what the files do not say:
 * partition values, deleted rows, and the names and types that the columns have now.
 */
import { tmpdir } from "node:os";
import { pathToFileURL } from "node:url";
import { failure, present } from "../../core/diagnostic.js";
import type { Scan } from "../../core/ir/nodes.js";
import { isInS3 } from "../../core/location.js";
import { quoteName, quoteText } from "../../core/quote.js";
import { codingOf } from "../../core/time.js";
import { type Field, findNamed, typeText } from "../../core/types.js";
import { rebuilt } from "../../dialects/duckdb/nested.js";
import type { Session } from "../embedded/session.js";
import { withAddon } from "./addon.js";
import { legacyFiles, onGregorianCalendar } from "./calendar.js";
import { type Column, columnsOf, holdsVariant, mappingMode, unreadable } from "./columns.js";
import { refuseFeatures } from "./features.js";
import { pathList, pathsOnDisk, storedVector } from "./paths.js";
import { type DataFile, fieldsOf, nestedFields, physicalName, type Snapshot } from "./protocol.js";
import { filesIn } from "./prune.js";

const list = (items: readonly string[]): string => `[${items.join(", ")}]`;

/** The `schema` of `read_parquet`, under which a column or field that a file lacks is NULL. */
function fileSchema(fields: readonly Field[], nameOf = (field: Field) => field.name): string {
  const entries = fields.map((field) => {
    const { name, type } = field;
    const children = type.kind === "STRUCT" ? `, children: ${fileSchema(type.fields)}` : "";
    return `${quoteText(name)}: {name: ${quoteText(nameOf(field))}, type: ${quoteText(typeText(type))}, default_value: NULL${children}}`;
  });
  return `MAP {${entries.join(", ")}}`;
}

/** Spark reads an empty partition value as empty text, and as NULL for every other type. */
function partitionValue({ physical, stored }: Column, files: readonly DataFile[]): string {
  const values = files.map((file) => {
    const value = file.partitionValues[physical.name] ?? null;
    return value === null || (value === "" && stored.kind !== "VARCHAR") ? "NULL" : quoteText(value);
  });
  const typed = stored.kind === "BLOB" ? `list_transform(${list(values)}, lambda v: encode(v))` : list(values);
  return `CAST(${typed} AS ${typeText(stored)}[])[CAST(file_index AS BIGINT) + 1]`;
}

/** Those of the files at these positions, as delta-rs reads them. It is given the vectors of a bucket as local files. */
async function hiddenRows(session: Session, { folder, storage, files }: Snapshot, marked: readonly number[]) {
  const vectors = marked.map((index) => files[index]?.deletionVector);
  const stored = isInS3(folder) ? vectors.map((vector) => storedVector(folder, vector)) : [];
  const distinct = [...new Map(stored.flatMap((file) => (file ? [[file.path, file]] : []))).values()];
  const copies = await storage.onDisk(session, folder, distinct);
  const urls = new Map(distinct.map(({ path }, at) => [path, pathToFileURL(present(copies[at])).href]));
  const local = vectors.map((vector, at) => {
    const url = urls.get(stored[at]?.path ?? "");
    return JSON.stringify(url ? { ...vector, storageType: "p", pathOrInlineDv: url } : vector);
  });
  return withAddon(folder, (addon) => addon.deletedRows(isInS3(folder) ? tmpdir() : folder, local));
}

/** A join that takes away the rows that deletion vectors hide. They travel as one text: `file:block:mask,…`. */
async function withoutDeleted(session: Session, snapshot: Snapshot): Promise<string> {
  const { files } = snapshot;
  const marked = [...files.keys()].filter((index) => files[index]?.deletionVector);
  if (marked.length === 0) return "";
  const hidden = await hiddenRows(session, snapshot, marked);
  const blocks = hidden.flatMap((each, at) => each.map(([block, mask]) => `${marked[at]}:${block}:${mask}`));
  if (blocks.length === 0) return "";
  return ` ANTI JOIN (
    SELECT CAST(part[1] AS UBIGINT) AS file, part[2] AS block, part[3] AS mask
    FROM (SELECT CAST(string_split(unnest(string_split('${blocks.join(",")}', ',')), ':') AS BIGINT[]) AS part)
  ) AS _gone ON _gone.file = _files.file_index AND _gone.block = _files.file_row_number // 32
    AND (_gone.mask >> (_files.file_row_number % 32)) & 1 = 1`;
}

/** Columns are found by name. Under mapping by id, that is right only while the files' names agree with their ids. */
async function checkFieldIds(session: Session, snapshot: Snapshot, paths: string): Promise<void> {
  const fields = fieldsOf(snapshot.metadata);
  const names = new Map(
    [...fields, ...nestedFields(fields)].map((field) => [
      String(field.metadata["delta.columnMapping.id"]),
      physicalName(field),
    ]),
  );
  const found = await session.texts(
    `SELECT DISTINCT CAST(field_id AS VARCHAR), name FROM parquet_schema(${paths}) WHERE field_id IS NOT NULL`,
  );
  const known = new Set(names.values());
  const disagree = found.some(([id, name]) =>
    names.has(id ?? "") ? names.get(id ?? "") !== name : known.has(name ?? ""),
  );
  refuseFeatures(snapshot.folder, disagree ? ["columnMapping by id, over files with other column names"] : [], "read");
}

function columnOf(snapshot: Snapshot, columns: readonly Column[], name: string): Column {
  const column = findNamed(columns, name);
  if (column && holdsVariant(column)) throw unreadable(column.name);
  if (column) return column;
  throw failure({
    code: "missing-column",
    message: `The Delta table at ${snapshot.folder} has no column ${name}.`,
    help: `Correct the name, or rebuild the table. It has: ${columns.map((each) => each.name).join(", ")}.`,
  });
}

/**
 * A FROM item with these columns of the snapshot's rows, each cast to the type asked for. With `numbered`, a last
 * column `_ingot_file` holds the position of each row's file in `snapshot.files`.
 */
export async function tableSql(
  session: Session,
  snapshot: Snapshot,
  fields: readonly Field[],
  { numbered = false } = {},
): Promise<string> {
  const { metadata, files } = snapshot;
  const columns = columnsOf(metadata);
  const inFiles = columns.filter(({ name }) => !metadata.partitionColumns.includes(name) && findNamed(fields, name));
  const paths = pathList(await pathsOnDisk(session, snapshot));
  const leaf = onGregorianCalendar(snapshot, await legacyFiles(session, snapshot, inFiles));
  const storedValue = (column: Column): string => {
    if (files.length === 0) return "NULL";
    if (metadata.partitionColumns.includes(column.name)) return partitionValue(column, files);
    // Also where the names are the same: asked for one field of a column, DuckDB takes it from each file by position.
    return rebuilt(`c${columns.indexOf(column)}`, column.physical.type, column.stored, leaf);
  };
  const items = fields.map(({ name, type }) => {
    const column = columnOf(snapshot, columns, name);
    return `CAST(CAST(${storedValue(column)} AS ${typeText(column.type)}) AS ${typeText(type)}) AS ${quoteName(name)}`;
  });
  if (numbered) items.push(`${files.length === 0 ? "0" : "file_index"} AS _ingot_file`);
  if (files.length === 0) return `(SELECT ${items.join(", ")} WHERE false)`;

  if (mappingMode(metadata) === "id") await checkFieldIds(session, snapshot, paths);
  // Names by position keep a user's column from hiding `file_index`.
  const physical = columns.map((column) => column.physical);
  const schema = fileSchema(
    physical.filter((field) => !holdsVariant(field)),
    (field) => `c${physical.indexOf(field)}`,
  );
  const rows = `read_parquet(${paths}, hive_partitioning = false, schema = ${schema})`;
  return `(SELECT ${items.join(", ")} FROM ${rows} AS _files${await withoutDeleted(session, snapshot)})`;
}

/** Only the files that can hold rows of the scan's windows are opened. */
export function scanSql(
  session: Session,
  snapshot: Snapshot,
  { columns, clock, within }: Pick<Scan, "columns" | "clock" | "within">,
): Promise<string> {
  const column = clock && findNamed(columns, clock.column);
  if (!column || !within) return tableSql(session, snapshot, columns);
  const { whole, partly } = filesIn(snapshot, { ...column, ...codingOf(clock) }, within);
  return tableSql(session, { ...snapshot, files: [...whole, ...partly] }, columns);
}
