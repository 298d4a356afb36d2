/** The stored form of records. docs/staleness.md describes it. */

import { failure, present } from "../diagnostic.js";
import { digest } from "../fingerprint.js";

export const STATE_FORMAT = 2;

export const writeDocument = (body: object): string => JSON.stringify({ format: STATE_FORMAT, ...body });

/** Only ingot writes these documents, so the format number vouches for their shape. */
export function readDocument<Body>(document: string): Body & { readonly format: number } {
  const parsed: Body & { readonly format: number } = JSON.parse(document);
  if (parsed.format <= STATE_FORMAT) return parsed;
  throw failure({
    code: "newer-state",
    message: `The target's state has format ${parsed.format}, and this version of ingot reads up to ${STATE_FORMAT}.`,
    help: "Upgrade ingot. Nothing was changed.",
  });
}

/** A slice of a long record, stored in a row of its own under its digest. It is written once, and read on demand. */
export class Part<Json = unknown> {
  private constructor(
    private value: Json | undefined,
    private known?: string,
    /** Of the row to read it from. */
    readonly key?: string,
  ) {}

  static of<Json>(value: Json, known?: string): Part<Json> {
    return new Part(value, known);
  }

  static unread<Json>(known: string, key: string): Part<Json> {
    return new Part<Json>(undefined, known, key);
  }

  get digest(): string {
    this.known ??= digest(this.value);
    return this.known;
  }

  get isRead(): boolean {
    return this.value !== undefined;
  }

  get json(): Json {
    return present(this.value, "part of the state");
  }

  fill(document: string): void {
    this.value ??= JSON.parse(document);
  }
}

/** A record of any length. `head` is small, and names the parts by their digests. */
export interface Parted<Head extends object = object> {
  readonly head: Head;
  /** Lists of parts. The last of each changes most often, so it is stored with the head. */
  readonly series: readonly (readonly Part[])[];
}

/** A record as it was read. */
export interface Opened<Head> {
  readonly head: Head & { readonly format: number };
  part<Json>(digest: string): Part<Json>;
}

/** Cuts a list where the items themselves say, so that a new item changes one part and leaves the others. */
export function inParts<Item>(items: readonly Item[], startsPart: (item: Item, previous: Item) => boolean): Part[] {
  const lists: Item[][] = [];
  for (const [at, item] of items.entries()) {
    if (at === 0 || startsPart(item, present(items[at - 1]))) lists.push([]);
    lists.at(-1)?.push(item);
  }
  return lists.map((list) => Part.of(list));
}

/** A list as a head has it: the digests of its parts, or in format 1 its items. */
export type Listed<Item> = readonly (string | Item)[];

export const listed = (parts: readonly Part[]): string[] => parts.map((part) => part.digest);

/** The record's parts must have been read. */
export const itemsIn = <Item extends object>({ part }: Opened<object>, list: Listed<Item>): Item[] =>
  list.flatMap((each) => (typeof each === "string" ? part<Item[]>(each).json : [each]));
