/** The shape of datagen.yaml. What a name refers to is checked where it is used. */
import * as z from "zod";
import { type IngotError, usageError } from "../core/diagnostic.js";
import { limits } from "../core/limits.js";
import { DAY, parseInstant } from "../core/time.js";
import type { Yaml } from "../project/yaml.js";

const scalar = z.union([z.string(), z.number(), z.boolean(), z.null()]);
const name = z.string().min(1);
const chance = z.number().min(0).max(1);
const seed = z.int().min(0);
const weight = z.number().min(0);

const isDay = (text: string): boolean => (parseInstant(text) ?? Number.NaN) % DAY === 0;
const day = z.string().refine(isDay, "Write a date such as 2026-03-19.");
const time = z.string().refine((text) => parseInstant(text) !== undefined, "Write a time such as 2026-03-19T08:00:00.");

const leaves = [
  z.strictObject({ type: z.literal("sequential_id") }),
  z.strictObject({ type: z.literal("uuid") }),
  z.strictObject({ type: z.literal("foreign_key"), dataset: name }),
  z.strictObject({ type: z.literal("constant"), value: scalar }),
  z.strictObject({ type: z.literal("one_of"), values: z.array(scalar).min(1) }),
  z.strictObject({ type: z.literal("weighted_choice"), values: z.record(z.string(), weight) }),
  z.strictObject({ type: z.literal("uniform_int"), min: z.int(), max: z.int() }),
  z.strictObject({ type: z.literal("uniform_float"), min: z.number(), max: z.number() }),
  z.strictObject({ type: z.literal("log_normal"), median: z.number().positive(), sigma: weight, max: z.int().min(0) }),
  z.strictObject({ type: z.literal("geometric"), p: z.number().min(1e-6).max(1), min: z.int32().default(1) }),
  z.strictObject({ type: z.literal("bool"), prob: chance }),
  z.strictObject({ type: z.literal("date"), start: day, end: day }),
  z.strictObject({ type: z.literal("timestamp"), start: time, end: time }),
  z.strictObject({ type: z.literal("linked_choice"), pool: name, field: name }),
  z.strictObject({ type: z.literal("string_pattern"), template: z.string() }),
] as const;

export type Scalar = z.infer<typeof scalar>;

export type Generator =
  | z.infer<(typeof leaves)[number]>
  | { readonly type: "optional"; readonly prob: number; readonly inner: Generator }
  | { readonly type: "json_object"; readonly fields: Readonly<Record<string, Generator>> }
  | { readonly type: "timestamp_offset"; readonly base: string; readonly offset_seconds: Generator };

const generator: z.ZodType<Generator> = z.lazy(() =>
  z.discriminatedUnion("type", [
    ...leaves,
    z.strictObject({ type: z.literal("optional"), prob: chance, inner: generator }),
    z.strictObject({ type: z.literal("json_object"), fields: z.record(z.string(), generator) }),
    z.strictObject({ type: z.literal("timestamp_offset"), base: name, offset_seconds: generator }),
  ]),
);

const columns = z.array(z.strictObject({ name, generator }));

const shape = z.strictObject({
  weight,
  emit: z.int32().min(1).default(1),
  sticky: z.array(name).default([]),
  fields: z.record(name, generator),
});

const pool = z.strictObject({
  name,
  pool_size: z.int().min(1).max(100_000_000),
  seed: seed.optional(),
  shapes: z.array(shape).min(1),
});

const dataset = z.strictObject({
  name,
  output: name,
  num_rows: z.int().min(0),
  seed: seed.optional(),
  columns,
  partition: z
    .strictObject({
      // It becomes part of a folder's name.
      column: z.string().regex(/^[\p{L}\p{N}_ -]+$/u, "Use only letters, digits, spaces, _ and -."),
      start: day,
      days: z.int().min(1).max(limits.partitions),
    })
    .optional(),
  entity: z.strictObject({ pool_ratio: z.number().positive(), columns }).optional(),
  linked_pools: z.array(pool).default([]),
  redelivery: z.strictObject({ fraction: chance, arrival_column: name, delay_seconds: generator }).optional(),
});

export const configSchema = z.strictObject({
  seed: seed.default(42),
  scale_factor: z.number().min(0).default(1),
  datasets: z.array(dataset).min(1),
});

export type Config = z.infer<typeof configSchema>;
export type Dataset = z.infer<typeof dataset>;
export type Pool = z.infer<typeof pool>;

export const mistake = (place: Yaml, message: string, help: string): IngotError =>
  usageError({ code: "bad-datagen", message, help, span: place.span });
