/** Brings a package's files into an empty folder: from git, from an archive, or from dbt's package hub. */
import { execFile } from "node:child_process";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { z } from "zod";
import { failure, type IngotError } from "../../../core/diagnostic.js";
import type { ReadOptions } from "../../../core/model/reader.js";
import type { Entry } from "../entry.js";
import { compareVersions, isPrerelease, satisfies } from "../versions.js";
import { addressOf } from "./declared.js";

export interface Fetching extends Pick<ReadOptions, "root" | "env"> {
  readonly signal: AbortSignal | undefined;
  readonly dbtVersion: string;
}

const DOWNLOAD_MILLISECONDS = 60_000;

export const withoutLogin = (text: string): string => text.replace(/(?<=:\/\/)[^/\s]*@/g, "");

const withoutUrls = (text: string): string => text.replace(/\S+:\/\/\S+/g, "its address");

/** It has no span, since the entry's line may hold a token. */
export const notFetched = (declared: Entry, why: string, help: string): IngotError =>
  failure({
    code: "package-not-fetched",
    message: withoutLogin(
      `The package ${addressOf(declared)} of ${declared.span.file.path} cannot be installed: ${why}`,
    ),
    help,
  });

async function run(
  declared: Entry,
  { root, env, signal }: Fetching,
  [program = "", ...args]: string[],
): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { cwd: root, env, signal })).stdout.trim();
  } catch (error) {
    signal?.throwIfAborted();
    const { code, stderr = "" } = error as { code?: unknown; stderr?: string };
    if (code === "ENOENT") throw notFetched(declared, `${program} was not found.`, `Install ${program}.`);
    const [reason = `${program} failed.`] = stderr.split("\n").filter((line) => /^(fatal|error|tar|gzip):/.test(line));
    // It may quote a part of the address, in which a credential from env_var would not be recognised.
    const shown = addressOf(declared).includes("{") ? reason.replace(/'.*'/, "its address") : reason;
    throw notFetched(declared, shown, "Check its address and revision, and your access to it.");
  }
}

/** Gives the commit. The repository itself is not kept. */
export async function checkOut(declared: Entry, folder: string, fetching: Fetching): Promise<string> {
  const [url, revision] = [declared.need("git"), declared.at("revision").text ?? "HEAD"];
  const store = join(folder, ".git");
  const git = (...args: string[]): Promise<string> =>
    run(declared, fetching, ["git", "--git-dir", store, "--work-tree", folder, ...args]);
  await git("init", "--quiet");
  const found = await git("fetch", "--quiet", "--depth", "1", "--", url, revision).then(
    () => "FETCH_HEAD",
    async (error: unknown) => {
      // A commit can be asked for by itself only in full, and only of some servers.
      if (!/^[\da-f]{7,40}$/.test(revision)) throw error;
      await git("fetch", "--quiet", "--tags", "--", url, "+refs/heads/*:refs/remotes/origin/*");
      return revision;
    },
  );
  await git("checkout", "--quiet", "--detach", found);
  const commit = await git("rev-parse", "HEAD");
  await rm(store, { recursive: true });
  return commit;
}

async function download(declared: Entry, url: string, { signal }: Fetching): Promise<Buffer> {
  try {
    const limit = AbortSignal.any([AbortSignal.timeout(DOWNLOAD_MILLISECONDS), ...(signal ? [signal] : [])]);
    const response = await fetch(url, { signal: limit });
    if (!response.ok) throw new Error(`status ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    signal?.throwIfAborted();
    const { message, cause } = error as Error & { cause?: { code?: string } };
    const why = URL.canParse(url)
      ? `${new URL(url).host} did not give it (${cause?.code ?? withoutUrls(message)}).`
      : "its address is no URL.";
    throw notFetched(declared, why, "Check its name and your network, or declare it with git: or local: instead.");
  }
}

/** The archive holds one folder, which is the package. */
export async function unpack(declared: Entry, url: string, folder: string, fetching: Fetching): Promise<void> {
  const archive = `${folder}.tar.gz`;
  await writeFile(archive, await download(declared, url, fetching));
  await run(declared, fetching, ["tar", "-xf", archive, "-C", folder, "--strip-components=1"]);
}

const listing = z.object({
  versions: z.record(
    z.string(),
    z.object({
      require_dbt_version: z.union([z.string(), z.array(z.string())]).nullish(),
      downloads: z.object({ tarball: z.string() }),
    }),
  ),
});

export interface Release {
  readonly version: string;
  readonly url: string;
}

/** The newest release that every one of the entries admits, and if possible one that admits this version of dbt. */
export async function hubRelease(declared: Entry, others: readonly Entry[], fetching: Fetching): Promise<Release> {
  const hub = (fetching.env.DBT_PACKAGE_HUB_URL ?? "https://hub.getdbt.com").replace(/\/$/, "");
  const answer = await download(declared, `${hub}/api/v1/${declared.need("package")}.json`, fetching);
  let releases: z.infer<typeof listing>["versions"];
  try {
    releases = listing.parse(JSON.parse(answer.toString())).versions;
  } catch {
    throw notFetched(declared, `${hub} did not list its versions.`, "Check DBT_PACKAGE_HUB_URL.");
  }
  const all = [declared, ...others];
  const range = all.flatMap((entry) => entry.at("version").items()).flatMap(({ text }) => text ?? []);
  const takesEarly =
    all.some((entry) => entry.at("install_prerelease").value === true) ||
    range.some((condition) => isPrerelease(condition.replace(/^[<>=\s]+/, "")));
  const admitted = Object.entries(releases)
    .filter(([version]) => (takesEarly || !isPrerelease(version)) && satisfies(version, range, declared.span))
    .sort(([a], [b]) => compareVersions(b, a));
  const [version, release] =
    admitted.find(([, each]) =>
      satisfies(fetching.dbtVersion, [each.require_dbt_version ?? []].flat(), declared.span),
    ) ??
    admitted[0] ??
    [];
  if (version && release) return { version, url: release.downloads.tarball };
  throw notFetched(declared, `no release is ${range.join(" and ")}.`, "Widen its version range.");
}
