/**
 * One writer at a time for a lake in S3. The lock is an object that is only ever written on a condition. Its holder
 * writes it anew every few seconds, and whoever sees it stand still for a whole lease takes it over. No two clocks are compared.
 */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import { failure, hasCode, type IngotError } from "../../core/diagnostic.js";
import type { OpenOptions } from "../backend.js";
import { cancelled } from "../embedded/errors.js";
import { describeSelf } from "../embedded/holders.js";
import { isRunning, machine } from "../remote/processes.js";
import type { S3, S3Text } from "../s3/client.js";
import { under } from "../storage/storage.js";

export const LEASE_MILLISECONDS = 30_000;

export interface Lease {
  /** Rejects unless the lease will last a while yet. Only after a pause does it have to ask the store. */
  assure(): Promise<void>;
  release(): Promise<void>;
}

interface Claim {
  /** Absent once it is released. */
  readonly holder?: string;
  readonly pid?: number;
  readonly machine?: string | undefined;
}

/** Each text is another, and so is its ETag. */
const textOf = (claim: Claim): string => JSON.stringify({ ...claim, id: randomUUID() });

function claimIn({ text }: S3Text): Claim {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return { holder: "an unknown writer" };
  }
}

const isOver = ({ holder, pid = 0, machine: theirs }: Claim): boolean =>
  holder === undefined || (theirs !== undefined && theirs === machine() && !isRunning(pid));

/** A store that ignores a condition would let two writers both commit, and say nothing. */
async function checkConditions(s3: S3, lake: string): Promise<void> {
  const url = under(lake, "_ingot", "probe");
  const isRefused = async (condition: string | null): Promise<boolean> =>
    (await s3.put(url, "ingot tests the store's conditional writes on this object.", condition)) === undefined;
  const heeds = async (): Promise<boolean> =>
    ((await isRefused(null)) || (await isRefused(null))) && (await isRefused("0".repeat(32)));
  if (await heeds().catch((error: unknown) => !hasCode(error, "not-implemented") && Promise.reject(error))) return;
  await s3.remove(url).catch(() => undefined);
  throw failure({
    code: "no-conditional-writes",
    message: `The store of ${lake} does not heed If-None-Match and If-Match on a write, so two writers could both commit.`,
    help: "Upgrade the store, check what stands between it and ingot, or keep the lake elsewhere. No table was changed.",
  });
}

const leaseLost = (): IngotError =>
  failure({
    code: "lock-lost",
    message: "This run no longer holds the lake's lock: another run has taken it over.",
    help: "Run the command again. What was committed so far is kept.",
  });

interface Place {
  readonly s3: S3;
  readonly url: string;
  readonly claim: Claim;
  readonly length: number;
}

/** `since` is when the claim was sent. */
function hold({ s3, url, claim, length }: Place, won: string, since: number): Lease {
  const writes = new PQueue({ concurrency: 1 });
  let [etag, renewed]: [string | undefined, number] = [won, since];
  // If a renewal lands and its answer is lost, the next one finds that very text.
  let next = textOf(claim);
  // Unlike a timer, this clock goes on while the machine sleeps.
  const age = (): number => Math.abs(Date.now() - renewed);
  let firstSent: number | undefined;

  const renewAfter = (milliseconds: number): Promise<void> =>
    writes.add(async () => {
      while (etag !== undefined && age() >= milliseconds) {
        firstSent ??= Date.now();
        etag = await s3.putOnce(url, next, etag);
        [renewed, firstSent, next] = [firstSent, undefined, textOf(claim)];
        if (age() < length / 2) break;
      }
    });
  const timer = setInterval(() => void (writes.pending || renewAfter(length / 6).catch(() => {})), length / 30).unref();

  return {
    async assure() {
      if (age() >= length / 2) await renewAfter(length / 2);
      if (etag === undefined) throw leaseLost();
    },
    /** If this fails, the lease runs out by itself. */
    async release() {
      clearInterval(timer);
      await writes.onIdle();
      if (etag !== undefined) await s3.put(url, textOf({}), etag).catch(() => undefined);
    },
  };
}

export async function acquireLease(lake: string, options: OpenOptions, length = LEASE_MILLISECONDS): Promise<Lease> {
  const s3 = await options.remote.s3();
  await checkConditions(s3, lake);
  const claim = { holder: describeSelf(options.holder), pid: process.pid, machine: machine() };
  const place = { s3: s3.uncancelled(), url: under(lake, "_ingot", "lock.json"), claim, length };
  const started = performance.now();
  let seen: { readonly etag: string; readonly at: number } | undefined;
  for (let announced: string | undefined; ; await sleep((length / 60) * (0.5 + Math.random()))) {
    if (options.signal?.aborted) throw cancelled();
    const [asked, found] = [performance.now(), await s3.read(place.url)];
    if (found && found.etag !== seen?.etag) seen = { etag: found.etag, at: performance.now() };
    const other = found ? claimIn(found) : {};
    if (isOver(other) || (seen && asked - seen.at >= length)) {
      const [since, etag] = [Date.now(), await place.s3.putOnce(place.url, textOf(claim), found?.etag ?? null)];
      if (etag !== undefined) return hold(place, etag, since);
    }
    const { holder = "another run" } = other;
    if (holder !== announced) options.onWait(holder);
    announced = holder;
    if (performance.now() - started < options.lockTimeoutSeconds * 1000) continue;
    throw failure({
      code: "locked",
      message: `${lake} is in use by ${holder}.`,
      help: `Wait for it to finish, or raise --lock-timeout. A run that was killed loses the lock to one that waits ${length / 1000} seconds.`,
    });
  }
}
