/**
 * What a unit reads of the partitions of one input. It says that a partition with this fingerprint has that signature,
 * which stays true whatever becomes of the unit's table.
 */
import type { Clock } from "../time.js";
import type { Content, ContentJson } from "./content.js";
import { contentJson, openContent } from "./content.js";
import type { Part } from "./document.js";

export interface Reading {
  /** A digest of the columns that are read, and of the input's clock. */
  readonly code: string;
  readonly clock: Clock;
  readonly content: Content;
  readonly signatures: Content;
}

export type Readings = Readonly<Record<string, Reading>>;

export type ReadingsJson = Readonly<
  Record<string, Pick<Reading, "code" | "clock"> & Record<"content" | "signatures", ContentJson>>
>;

const mapValues = <From, To>(record: Readonly<Record<string, From>>, map: (value: From) => To): Record<string, To> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]));

export const readingsJson = (readings: Readings): ReadingsJson =>
  mapValues(readings, (each) => ({
    ...each,
    content: contentJson(each.content),
    signatures: contentJson(each.signatures),
  }));

export const openReadings = (json: ReadingsJson, part: (digest: string) => Part): Readings =>
  mapValues(json, (each) => ({
    ...each,
    content: openContent(each.content, each.clock, part),
    signatures: openContent(each.signatures, each.clock, part),
  }));

export const seriesOf = (readings: Readings = {}): Part[][] =>
  Object.values(readings).flatMap(({ content, signatures }) =>
    [content, signatures].map(({ partitions }) => partitions.partsIn()),
  );
