/**
 * Randomness as SQL. A value is a hash of a row's number and a stream's name, so no generator has state:
 * rows come out the same in any order and on any number of threads, and a new column changes no other.
 */
import { createHash } from "node:crypto";

export interface Stream {
  /** SQL for the number of the row, from 0. */
  readonly row: string;
  readonly name: readonly (string | number)[];
}

export const substream = (stream: Stream, ...name: Stream["name"]): Stream => ({
  ...stream,
  name: [...stream.name, ...name],
});

/** A BIGINT of `count` random bits, at most 63. */
export function bits({ row, name }: Stream, count: number): string {
  const salt = createHash("sha256").update(JSON.stringify(name)).digest().readBigInt64BE();
  return `(hash(xor(${row}, (${salt})::BIGINT)) >> ${64 - count}::UBIGINT)::BIGINT`;
}

export const double = (value: number): string => `'${value}'::DOUBLE`;

/** A DOUBLE in [0, 1). */
export const uniform = (stream: Stream): string => `(${bits(stream, 53)} * ${double(2 ** -53)})`;

/** A BIGINT in [0, bound). */
export const below = (stream: Stream, bound: number | string): string => `(${bits(stream, 63)} % (${bound}))`;

/** By the Box-Muller transform. */
export const normal = (stream: Stream): string =>
  `(sqrt(-2 * ln(1 - ${uniform(substream(stream, "radius"))})) * cos(2 * pi() * ${uniform(substream(stream, "angle"))}))`;

/** One of the choices, as often as its share of the weights. At least one weight is above 0. */
export function weighted(stream: Stream, all: readonly { readonly sql: string; readonly weight: number }[]): string {
  const choices = all.filter(({ weight }) => weight > 0);
  const total = choices.reduce((sum, { weight }) => sum + weight, 0);
  const draw = uniform(stream);
  let reached = 0;
  const branches = choices.map(({ sql, weight }, index) => {
    reached += weight;
    return `WHEN ${draw} < ${double(index === choices.length - 1 ? 1 : reached / total)} THEN ${sql}`;
  });
  return `CASE ${branches.join(" ")} END`;
}
