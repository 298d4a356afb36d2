/** `deps`: resolves a project's packages and theirs, pins them in the lock file, and installs them. */
import { existsSync, lstatSync, readdirSync, realpathSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, symlink, writeFile } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { dump } from "js-yaml";
import { type Diagnostic, IngotError, isError, warning } from "../../../core/diagnostic.js";
import type { ReadOptions } from "../../../core/model/reader.js";
import { shownPath } from "../../files.js";
import { str } from "../../jinja/index.js";
import { environmentWith, envVar, yamlRenderer } from "../builtins.js";
import { type Entry, readEntry } from "../entry.js";
import { readSettings } from "../site.js";
import { judgeWarning } from "../warnings.js";
import { addressOf, declaredIn, hashOf, installFolder, LOCK_FILE, lockIn, originOf } from "./declared.js";
import { checkOut, type Fetching, hubRelease, notFetched, unpack, withoutLogin } from "./fetch.js";

interface Fetched {
  readonly declared: Entry;
  readonly name: string;
  /** Absolute. A local package stays there, and any other is moved from there. */
  readonly folder: string;
  /** What the lock file adds to its address: a commit or a version. */
  readonly pin: Readonly<Record<string, string>>;
}

interface Resolving extends Fetching {
  /** Holds what is fetched until all of it is there. */
  readonly scratch: string;
  rendered(entry: Entry): Entry;
}

const isPackage = (folder: string): boolean => existsSync(join(folder, "dbt_project.yml"));

async function bring(
  declared: Entry,
  others: readonly Entry[],
  how: Resolving,
): Promise<Pick<Fetched, "folder" | "pin">> {
  const origin = originOf(declared);
  if (origin === "local") return { folder: resolve(how.root, declared.need("local")), pin: {} };
  const folder = await mkdtemp(join(how.scratch, "package-"));
  if (origin === "git") {
    const revisions = new Set([declared, ...others].flatMap((each) => each.at("revision").text ?? []));
    if (revisions.size > 1)
      throw notFetched(declared, `it is asked for at ${[...revisions].join(" and ")}.`, "Agree on one revision.");
    const pinned = [declared, ...others].find((each) => each.at("revision").text !== undefined) ?? declared;
    const revision = await checkOut(pinned, folder, how);
    const subdirectory = declared.at("subdirectory").text;
    if (subdirectory?.split(/[\\/]/).includes(".."))
      throw notFetched(declared, "its subdirectory is outside the repository.", "Leave .. out of it.");
    return { folder: join(folder, subdirectory ?? ""), pin: { revision, ...(subdirectory && { subdirectory }) } };
  }
  if (origin !== "package" && origin !== "tarball")
    throw notFetched(declared, "ingot has no such kind of package.", "Declare it with local, git, package or tarball.");
  const release = origin === "package" ? await hubRelease(declared, others, how) : undefined;
  await unpack(declared, release?.url ?? declared.need("tarball"), folder, how);
  return { folder, pin: release ? { version: release.version } : {} };
}

async function fetchOne(declared: Entry, others: readonly Entry[], how: Resolving): Promise<Fetched> {
  const { folder, pin } = await bring(declared, others, how);
  if (!isPackage(folder)) throw notFetched(declared, "it has no dbt_project.yml.", "Check its path or subdirectory.");
  const name = how.rendered(readEntry(how, join(folder, "dbt_project.yml"))).need("name");
  if (!/^\w+$/.test(name)) throw notFetched(declared, `its name is "${name}".`, "Use letters, digits and _ in it.");
  return { declared, name, folder, pin };
}

/** A package is fetched again when another one turns out to ask for it too, since that may narrow its version. */
async function resolveAll(wanted: readonly Entry[], isTransitive: boolean, how: Resolving): Promise<Fetched[]> {
  const askers = new Map<string, Entry[]>();
  const fetched = new Map<string, Fetched>();
  const demandOf = (entry: Entry): string => str([entry.at("revision").text ?? "", entry.at("version").text ?? ""]);
  const queue = [...wanted];
  for (const entry of queue) {
    const earlier = askers.get(addressOf(entry)) ?? [];
    if (earlier.some((each) => demandOf(each) === demandOf(entry))) continue;
    askers.set(addressOf(entry), [...earlier, entry]);
    const one = await fetchOne(entry, earlier, how);
    fetched.set(addressOf(entry), one);
    if (isTransitive) queue.push(...declaredIn(how.root, one.folder).map(how.rendered));
  }
  return [...fetched.values()];
}

function refuseNamesakes(project: string, packages: readonly Fetched[]): void {
  const names = [project, ...packages.map(({ name }) => name)];
  const twin = packages.find(({ name }, at) => names.indexOf(name) <= at);
  if (twin) throw notFetched(twin.declared, `the name ${twin.name} is taken.`, "Declare one package of each name.");
}

function lockText(packages: readonly Fetched[], hash: string): string {
  const entries = packages.map(({ declared, name, pin }) => {
    const origin = originOf(declared) ?? "";
    return { [origin]: declared.rendered(undefined).need(origin), name, ...pin };
  });
  return dump({ packages: entries, sha1_hash: hash }, { sortKeys: true, lineWidth: -1 });
}

const isUnpinned = (declared: Entry): boolean =>
  originOf(declared) === "git" &&
  declared.at("warn-unpinned").value !== false &&
  ["HEAD", "main", "master"].includes(declared.at("revision").text ?? "HEAD");

const unpinned = ({ name }: Fetched): Diagnostic =>
  warning({
    code: "unpinned-package",
    message: `The package ${name} follows a branch, so an upgrade may break the project.`,
    help: "Give it a tag or a commit as its revision, or set warn-unpinned: false.",
  });

/** Only a link or another package is replaced. */
async function install({ declared, name, folder }: Fetched, into: string): Promise<void> {
  const place = join(into, name);
  const there = lstatSync(place, { throwIfNoEntry: false });
  const isLocal = originOf(declared) === "local";
  if (there && !there.isSymbolicLink()) {
    if (isLocal && realpathSync(place) === realpathSync(folder)) return;
    if (!isPackage(place) && !(there.isDirectory() && readdirSync(place).length === 0))
      throw notFetched(declared, `${place} is in its way, and is no package.`, "Move that away.");
  }
  await rm(place, { recursive: true, force: true });
  if (isLocal) await symlink(relative(realpathSync(into), realpathSync(folder)), place, "junction");
  else await rename(folder, place);
}

/** What an earlier lock file had is removed. Anything else may be the only copy, and is left. */
async function removeOthers(root: string, into: string, kept: readonly Fetched[], old: readonly Entry[]) {
  const isSource = (name: string): boolean =>
    old.some((each) => originOf(each) === "local" && resolve(root, each.need("local")) === join(into, name));
  const others = readdirSync(into).filter(
    (name) => isPackage(join(into, name)) && !kept.some((each) => each.name === name),
  );
  const dropped = others.filter((name) => old.some((each) => each.at("name").text === name) && !isSource(name));
  for (const name of dropped) await rm(join(into, name), { recursive: true });
  return others
    .filter((name) => !dropped.includes(name))
    .map((name) =>
      warning({
        code: "undeclared-package",
        message: `${shownPath(root, join(into, name))} is not declared, but is still read as a package.`,
        help: "Declare it in packages.yml, or remove it.",
      }),
    );
}

export interface Installed {
  readonly packages: readonly { readonly name: string; readonly from: string; readonly version: string | undefined }[];
  readonly warnings: readonly Diagnostic[];
}

/** Nothing is changed unless every package could be fetched. */
export async function installPackages(options: ReadOptions, signal: AbortSignal | undefined): Promise<Installed> {
  const { root, env } = options;
  const { project, flags, names } = readSettings(options);
  const render = yamlRenderer(environmentWith({ ...names, env_var: envVar(options, "profile") }));
  const rendered = (entry: Entry): Entry => entry.rendered(render);
  const [declared, lock] = [declaredIn(root).map(rendered), lockIn(root)];
  if (declared.length === 0 && !lock) return { packages: [], warnings: [] };
  const [hash, locked] = [hashOf(declared), lock?.at("packages").items().map(rendered) ?? []];
  const isLocked = !flags.isOn("upgrade") && lock?.at("sha1_hash").text === hash;
  const into = resolve(root, installFolder(project));
  await mkdir(into, { recursive: true });
  const scratch = await mkdtemp(join(into, ".fetching-"));
  try {
    const how = { root, env, signal, scratch, rendered, dbtVersion: str(names.dbt_version) };
    const packages = await resolveAll(isLocked ? locked : declared, !isLocked, how);
    refuseNamesakes(project.need("name"), packages);
    const warnings = packages
      .filter((each) => isUnpinned(each.declared))
      .flatMap((each) => judgeWarning(flags.onWarning, unpinned(each)) ?? []);
    if (warnings.some(isError)) throw new IngotError(warnings);
    if (!flags.isOn("lock")) {
      for (const each of packages) await install(each, into);
      warnings.push(...(await removeOthers(root, into, packages, locked)));
    }
    if (!isLocked) await writeFile(join(root, LOCK_FILE), lockText(packages, hash));
    const shown = packages.map(({ name, declared: entry, pin }) => ({
      name,
      from: withoutLogin(addressOf(entry)),
      version: pin.version ?? pin.revision,
    }));
    return { packages: shown, warnings };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
