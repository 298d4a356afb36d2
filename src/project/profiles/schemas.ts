/** The keys of a Profiles project that ingot acts on. Profiles has many more, which say nothing about the rows. */
import * as z from "zod";
import { scalarText } from "../targets.js";

const name = z.string().regex(/^[^\s./:"]+$/, "Use a name without spaces, dots, slashes, colons or quotes.");
const optional = <T extends z.ZodType>(schema: T) => schema.nullish().transform((value) => value ?? undefined);
const text = optional(scalarText);
const list = <T extends z.ZodType>(item: T) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
const texts = z.union([z.string().transform((one) => [one]), list(scalarText)]);

const idFilter = z.object({
  type: z.enum(["include", "exclude"]),
  value: text,
  regex: text,
  sql: optional(z.object({ select: z.string(), from: z.string() })),
});

const featureViews = z.object({ name: optional(name), using_ids: list(z.object({ id: name, name: optional(name) })) });

export const projectSchema = z.object({
  name: text,
  model_folders: optional(z.array(z.string())),
  include_untimed: z.boolean().default(true),
  entities: list(
    z.object({
      name,
      id_types: list(name),
      id_column_name: optional(name),
      id_stitcher: text,
      feature_views: optional(featureViews),
    }),
  ),
  id_types: list(z.object({ name, extends: text, filters: list(idFilter) })),
  packages: list(z.object({ name: text, url: text })),
});

export const macroSchema = z.object({ name, inputs: list(z.string()), value: scalarText });

const id = z.object({
  select: scalarText,
  type: name,
  entity: optional(name),
  to_default_stitcher: optional(z.boolean()),
});

const rows = {
  occurred_at_col: text,
  ids: list(id),
  contract: optional(z.object({ is_append_only: optional(z.boolean()) })),
  description: text,
};

export const inputSchema = z.object({ name, table: text, view: text, csv: text, where: text, ...rows });

export const sqlModelSchema = z.object({
  name,
  single_sql: z.string(),
  materialization: optional(z.object({ output_type: optional(z.enum(["table", "view", "ephemeral"])) })),
  ...rows,
});

export const modelSchema = z.object({ name, model_type: z.string() });

export const stitcherSchema = z.object({
  name,
  entity_key: optional(name),
  edge_sources: list(z.union([z.string(), z.object({ from: z.string() }).transform(({ from }) => from)])),
});

export const featureTableSchema = z.object({ name, entity_key: optional(name), features: list(z.string()) });

export const varGroupSchema = z.object({ entity_key: optional(name), entity_cohort: text });

const defaultValue = optional(z.union([scalarText, z.tuple([]).transform(() => "[]")]));

/** Strict, since a misspelt `where` would change the result. */
export const varSchema = z.strictObject({
  name: z.string().regex(/^[^."]+$/, "Use a name without dots or quotes."),
  select: scalarText,
  from: text,
  where: text,
  merge: text,
  merge_where: text,
  default_value: defaultValue,
  default: defaultValue,
  is_feature: z.boolean().default(true),
  window: optional(z.strictObject({ order_by: texts, partition_by: texts, frame_clause: text })),
  dependencies: list(z.string()),
  description: text,
  column_data_type: z.unknown().optional(),
  materialization: z.unknown().optional(),
  retention_period: z.unknown().optional(),
  time_grain: z.unknown().optional(),
});
