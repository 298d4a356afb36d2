/** The documents of a Delta log, as the protocol spells them. */
import type { Storage } from "../storage/storage.js";

export type DeltaType =
  | string
  | { readonly type: "array"; readonly elementType: DeltaType; readonly containsNull: boolean }
  | {
      readonly type: "map";
      readonly keyType: DeltaType;
      readonly valueType: DeltaType;
      readonly valueContainsNull: boolean;
    }
  | { readonly type: "struct"; readonly fields: readonly DeltaField[] };

export interface DeltaField {
  readonly name: string;
  readonly type: DeltaType;
  readonly nullable: boolean;
  readonly metadata: Readonly<Record<string, unknown>>;
}

export interface Protocol {
  readonly minReaderVersion: number;
  readonly minWriterVersion: number;
  readonly readerFeatures?: readonly string[] | null;
  readonly writerFeatures?: readonly string[] | null;
}

export interface Metadata {
  readonly id: string;
  readonly format: { readonly provider: string; readonly options: object };
  readonly schemaString: string;
  readonly partitionColumns: readonly string[];
  readonly configuration: Readonly<Record<string, string>>;
  readonly createdTime?: number;
}

export interface DeletionVector {
  readonly storageType: string;
  readonly pathOrInlineDv: string;
  readonly offset?: number;
  readonly sizeInBytes: number;
  readonly cardinality: number;
}

/** Partition values and statistics are keyed by physical names. */
export interface DataFile {
  /** A URI, usually relative to the table's folder. */
  readonly path: string;
  readonly size: number;
  readonly modificationTime: number;
  readonly partitionValues: Readonly<Record<string, string | null>>;
  /** JSON text. */
  readonly stats?: string | undefined;
  readonly tags?: Readonly<Record<string, string>> | undefined;
  readonly deletionVector?: DeletionVector | undefined;
}

export interface Action {
  readonly commitInfo?: { readonly txnId?: string; readonly [more: string]: unknown };
  readonly protocol?: Protocol;
  readonly metaData?: Metadata;
  readonly add?: DataFile & { readonly dataChange: boolean };
  readonly remove?: Pick<DataFile, "path" | "deletionVector"> & {
    readonly dataChange: boolean;
    readonly deletionTimestamp?: number;
    readonly [more: string]: unknown;
  };
  /** A file of the change data feed. */
  readonly cdc?: { readonly path: string };
}

/** A table at one version. */
export interface Snapshot {
  readonly folder: string;
  readonly storage: Storage;
  readonly version: number;
  readonly protocol: Protocol;
  readonly metadata: Metadata;
  readonly files: readonly DataFile[];
}

export const fieldsOf = (metadata: Pick<Metadata, "schemaString">): readonly DeltaField[] =>
  JSON.parse(metadata.schemaString).fields;

export const physicalName = (field: DeltaField): string =>
  String(field.metadata["delta.columnMapping.physicalName"] ?? field.name);

/** The type and every type inside it. */
export function typesIn(type: DeltaType): DeltaType[] {
  if (typeof type === "string") return [type];
  if (type.type === "array") return [type, ...typesIn(type.elementType)];
  if (type.type === "map") return [type, ...typesIn(type.keyType), ...typesIn(type.valueType)];
  return [type, ...type.fields.flatMap((field) => typesIn(field.type))];
}

/** The fields of the structs inside these fields, at any depth. */
export const nestedFields = (fields: readonly DeltaField[]): DeltaField[] =>
  fields
    .flatMap(({ type }) => typesIn(type))
    .flatMap((type) => (typeof type !== "string" && type.type === "struct" ? type.fields : []));
