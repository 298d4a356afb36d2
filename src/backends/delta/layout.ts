/** How a table's rows are cut into files. */
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { folderColumns, type Layout } from "../../core/plan/write.js";
import type { TableName } from "../../core/relation.js";
import { type Clock, codingOf } from "../../core/time.js";
import { findNamed, isInteger } from "../../core/types.js";
import { markProperties } from "../../dialects/spark/mark.js";
import { type Column, columnsOf } from "../delta-files/columns.js";
import { protocolFor } from "../delta-files/features.js";
import { type DeltaField, fieldsOf, type Metadata, type Snapshot } from "../delta-files/protocol.js";

const clockProperty = "ingot.clock";

/** Text is left out, because Delta cannot tell an empty partition value from NULL. */
const partitionsWell = ({ stored }: Column): boolean =>
  stored.kind === "DATE" || stored.kind === "BOOLEAN" || isInteger(stored);

export function clockOf({ configuration }: Metadata): Clock | undefined {
  const text = configuration[clockProperty];
  return text === undefined ? undefined : JSON.parse(text);
}

export function layoutOf(metadata: Metadata): Layout {
  const clock = clockOf(metadata);
  return clock ? { clock } : { columns: metadata.partitionColumns };
}

/** The same files under other fields. */
export function withFields(table: Snapshot, fields: readonly DeltaField[]): Snapshot {
  const metadata = { ...table.metadata, schemaString: JSON.stringify({ type: "struct", fields }) };
  return { ...table, metadata, protocol: protocolFor(metadata, table.protocol) };
}

function withComment(field: DeltaField, former: readonly DeltaField[]): DeltaField {
  const comment = findNamed(former, field.name)?.metadata.comment;
  return comment === undefined ? field : { ...field, metadata: { ...field.metadata, comment } };
}

export type Place = Pick<Snapshot, "folder" | "storage">;

/** A table without rows. It keeps the identity, properties and comments of the one that it replaces. */
export function emptyTable(
  { folder, storage }: Place,
  replaced: Snapshot | undefined,
  fields: readonly DeltaField[],
  layout: Layout | undefined,
): Snapshot {
  const { [clockProperty]: _, ...configuration } = replaced?.metadata.configuration ?? {};
  const former = replaced ? fieldsOf(replaced.metadata) : [];
  const plain: Metadata = {
    id: randomUUID(),
    format: { provider: "parquet", options: {} },
    createdTime: Date.now(),
    ...replaced?.metadata,
    schemaString: JSON.stringify({ type: "struct", fields: fields.map((field) => withComment(field, former)) }),
    partitionColumns: [],
    configuration,
  };
  const columns = columnsOf(plain);
  const clock = layout && "clock" in layout && findNamed(columns, layout.clock.column) ? layout.clock : undefined;
  const wanted = folderColumns(layout, columns);
  const partitions = [...new Set(wanted.flatMap((name) => findNamed(columns, name) ?? []))].filter(partitionsWell);
  const metadata = {
    ...plain,
    // A Parquet file needs at least one column of its own.
    partitionColumns: partitions.length < columns.length ? partitions.map(({ name }) => name) : [],
    configuration: {
      ...configuration,
      ...(clock && {
        [clockProperty]: JSON.stringify({ column: clock.column, grain: clock.grain, ...codingOf(clock) }),
      }),
    },
  };
  // An unchanged definition is not logged again: a change of metadata stops the table's streaming readers.
  const kept = replaced && isDeepStrictEqual(metadata, replaced.metadata) ? replaced.metadata : metadata;
  return {
    folder,
    storage,
    version: replaced?.version ?? -1,
    metadata: kept,
    protocol: protocolFor(metadata, replaced?.protocol),
    files: [],
  };
}

/** The same table with ingot's mark. A definition that has it already stays the same object. */
export function marked(table: Snapshot, name: TableName, project: string | undefined): Snapshot {
  const { "ingot.project": _, ...others } = table.metadata.configuration;
  const configuration = { ...others, ...markProperties(name, project) };
  return isDeepStrictEqual(configuration, table.metadata.configuration)
    ? table
    : { ...table, metadata: { ...table.metadata, configuration } };
}
