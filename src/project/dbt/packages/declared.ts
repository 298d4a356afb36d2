/** The packages that a project asks for, and package-lock.yml, which pins them. */
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { jsonText, type Value } from "../../jinja/index.js";
import { type Entry, readEntry } from "../entry.js";

export const LOCK_FILE = "package-lock.yml";

/** Their Jinja is left as it is. */
export function declaredIn(root: string, folder = ""): Entry[] {
  const files = ["packages.yml", "dependencies.yml"].map((file) => join(folder, file));
  return files
    .filter((file) => existsSync(resolve(root, file)))
    .flatMap((file) => readEntry({ root }, file).at("packages").items());
}

export const lockIn = (root: string): Entry | undefined =>
  existsSync(join(root, LOCK_FILE)) ? readEntry({ root }, LOCK_FILE) : undefined;

export const installFolder = (project: Entry): string => project.at("packages-install-path").text ?? "dbt_packages";

export const origins = ["local", "git", "package", "tarball", "private"] as const;
export type Origin = (typeof origins)[number];

export const originOf = (declared: Entry): Origin | undefined =>
  origins.find((key) => declared.rendered(undefined).at(key).text);

/** Where it comes from, as written. Two entries with one address are one package. */
export function addressOf(declared: Entry): string {
  const written = declared.rendered(undefined);
  const place = written.at(originOf(declared) ?? "").text ?? "";
  return [place.replace(/(\.git)?\/*$/, ""), written.at("subdirectory").text ?? []].flat().join("/");
}

/** A package's name is in its own files. The lock file repeats it, and by custom it is that of its repository. */
export function likelyName(declared: Entry, locked: readonly Entry[]): string {
  const pinned = locked.find((each) => addressOf(each) === addressOf(declared));
  return (
    declared.at("name").text ?? pinned?.at("name").text ?? posix.basename(addressOf(declared)).replaceAll("-", "_")
  );
}

const unsetKeys: Readonly<Record<string, Readonly<Record<string, Value>>>> = {
  git: { revision: null, subdirectory: null, "warn-unpinned": null },
  package: { install_prerelease: false },
};

/** The lock file holds while this stays the same. It is dbt's hash, so that each tool keeps the other's pins. */
export function hashOf(declared: readonly Entry[]): string {
  const lines = declared.map((entry) => {
    const fields = new Map<Value, Value>(Object.entries(unsetKeys[originOf(entry) ?? ""] ?? {}));
    for (const [key, { value = null }] of entry.entries()) fields.set(key, value);
    return jsonText(fields.set("unrendered", entry.rendered(undefined).value ?? null), true);
  });
  return createHash("sha1").update(lines.sort().join("\n")).digest("hex");
}
