/**
 * A value for each partition, kept in pages of consecutive partitions. A commit writes only the pages that it changed,
 * and a run reads only those that it looks into. To look into one that was not read is a bug, and throws.
 */

import { present } from "../diagnostic.js";
import type { Grain, Instant, Window } from "../time.js";
import { contains, partitionIndex, partitionStart } from "../time.js";
import { Part } from "./document.js";

const pageSize = (grain: Grain): number => (grain === "hour" ? 256 : grain === "day" ? 64 : 16);

export const pageOf = (instant: Instant, grain: Grain): number =>
  Math.floor(partitionIndex(instant, grain) / pageSize(grain));

export const pageWindow = (page: number, grain: Grain): Window => ({
  start: partitionStart(page * pageSize(grain), grain),
  end: partitionStart((page + 1) * pageSize(grain), grain),
});

type Entries<Value> = readonly (readonly [Instant, Value])[];

/** How one kind of value is stored, and what a record's head says of each page of them. */
export interface Codec<Value, Summary, Json = unknown> {
  encode(entries: Entries<Value>): Json;
  decode(json: Json): Entries<Value>;
  summarize(values: readonly Value[]): Summary;
}

export interface Page<Value, Summary> {
  /** The starts of its oldest and newest partitions. */
  readonly first: Instant;
  readonly last: Instant;
  readonly size: number;
  readonly summary: Summary;
  readonly part: Part;
  /** Oldest first. */
  entries(): ReadonlyMap<Instant, Value>;
}

export type PageJson<Summary> = readonly [
  first: Instant,
  last: Instant,
  size: number,
  summary: Summary,
  digest: string,
];

function pageWith<Value, Summary>(codec: Codec<Value, Summary>, given: Entries<Value>): Page<Value, Summary> {
  const sorted = given.toSorted((a, b) => a[0] - b[0]);
  const entries = new Map(sorted);
  return {
    first: present(sorted[0])[0],
    last: present(sorted.at(-1))[0],
    size: sorted.length,
    summary: codec.summarize([...entries.values()]),
    part: Part.of(codec.encode(sorted)),
    entries: () => entries,
  };
}

export class Paged<Value, Summary> implements ReadonlyMap<Instant, Value> {
  private readonly byNumber: ReadonlyMap<number, Page<Value, Summary>>;
  private whole: ReadonlyMap<Instant, Value> | undefined;

  /** `pages` are oldest first. */
  constructor(
    private readonly codec: Codec<Value, Summary>,
    readonly grain: Grain = "day",
    readonly pages: readonly Page<Value, Summary>[] = [],
  ) {
    this.byNumber = new Map(pages.map((page) => [pageOf(page.first, grain), page]));
  }

  /** The same kind of map, as a record's head describes it. */
  opened(grain: Grain, pages: readonly PageJson<Summary>[], partOf: (digest: string) => Part): Paged<Value, Summary> {
    const open = ([first, last, size, summary, digest]: PageJson<Summary>): Page<Value, Summary> => {
      const part = partOf(digest);
      let decoded: ReadonlyMap<Instant, Value> | undefined;
      const entries = (): ReadonlyMap<Instant, Value> => {
        decoded ??= new Map(this.codec.decode(part.json));
        return decoded;
      };
      return { first, last, size, summary, part, entries };
    };
    return new Paged(this.codec, grain, pages.map(open));
  }

  get json(): PageJson<Summary>[] {
    return this.pages.map(({ first, last, size, summary, part }) => [first, last, size, summary, part.digest]);
  }

  /** Undefined removes a partition. `grain` may differ from the map's only while that is empty. */
  with(changes: Iterable<readonly [Instant, Value | undefined]>, grain = this.grain): Paged<Value, Summary> {
    const touched = new Map<number, Map<Instant, Value>>();
    for (const [start, value] of changes) {
      const number = pageOf(start, grain);
      const entries = touched.get(number) ?? new Map(this.byNumber.get(number)?.entries());
      touched.set(number, entries);
      if (value === undefined) entries.delete(start);
      else entries.set(start, value);
    }
    if (touched.size === 0) return this;
    const pages = [
      ...[...this.byNumber].flatMap(([number, page]) => (touched.has(number) ? [] : page)),
      ...[...touched.values()].flatMap((entries) => (entries.size > 0 ? pageWith(this.codec, [...entries]) : [])),
    ];
    return new Paged(
      this.codec,
      grain,
      pages.sort((a, b) => a.first - b.first),
    );
  }

  page(number: number): Page<Value, Summary> | undefined {
    return this.byNumber.get(number);
  }

  /** The pages that may have a partition in these windows; without windows, all. */
  pagesIn(windows?: readonly Window[]): readonly Page<Value, Summary>[] {
    if (!windows) return this.pages;
    return this.pages.filter(({ first, last }) => windows.some(({ start, end }) => first < end && start <= last));
  }

  partsIn(windows?: readonly Window[]): Part[] {
    return this.pagesIn(windows).map(({ part }) => part);
  }

  /** The partitions that start in these windows, oldest first; without windows, all. */
  within(windows?: readonly Window[]): [Instant, Value][] {
    return this.pagesIn(windows)
      .flatMap((page) => [...page.entries()])
      .filter(([start]) => !windows || windows.some((window) => contains(window, start)));
  }

  get size(): number {
    return this.pages.reduce((sum, { size }) => sum + size, 0);
  }

  get(start: Instant): Value | undefined {
    const page = this.byNumber.get(pageOf(start, this.grain));
    return page && page.first <= start && start <= page.last ? page.entries().get(start) : undefined;
  }

  has(start: Instant): boolean {
    return this.get(start) !== undefined;
  }

  private all(): ReadonlyMap<Instant, Value> {
    this.whole ??= new Map(this.within());
    return this.whole;
  }

  keys() {
    return this.all().keys();
  }

  values() {
    return this.all().values();
  }

  entries() {
    return this.all().entries();
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  forEach(visit: (value: Value, start: Instant, map: ReadonlyMap<Instant, Value>) => void): void {
    this.all().forEach(visit);
  }
}
