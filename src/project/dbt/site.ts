/** What is known before any model is read: packages, variables, the target and the macros. */
import { existsSync, readdirSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { globSync } from "tinyglobby";
import { usageError, wholeFile } from "../../core/diagnostic.js";
import type { Folder, ReadOptions } from "../../core/model/reader.js";
import { listFiles, readText, shownPath } from "../files.js";
import { own, str, type Value } from "../jinja/index.js";
import { commonNames, environmentWith, type Names, variable, yamlRenderer } from "./builtins.js";
import { type Entry, parseEntry, readEntry } from "./entry.js";
import { type Flags, flagNames, readFlags } from "./flags.js";
import { type Macros, readMacros } from "./macros.js";
import { declaredIn, installFolder, likelyName, lockIn } from "./packages/declared.js";
import { type Profile, readProfile } from "./profile.js";

export interface Package {
  readonly name: string;
  /** From the project's root. */
  readonly folder: string;
  /** Its dbt_project.yml. */
  readonly settings: Entry;
  readonly ignored: ReadonlySet<string>;
}

export interface Site {
  readonly options: ReadOptions;
  readonly flags: Flags;
  readonly root: Package;
  /** The root first. */
  readonly packages: readonly Package[];
  /** Listed in packages.yml, but not installed. */
  readonly missing: readonly { readonly name: string; readonly file: string }[];
  /** Their names. */
  readonly absent: readonly string[];
  /** The ids of what the command selects, which can be told only once the whole project is read. */
  readonly selection: { ids?: () => ReadonlySet<string> };
  readonly profile: Profile;
  readonly names: Names;
  readonly macros: Macros;
  variable(owner: Package, name: string): Value | undefined;
}

const defaultFolders = {
  model: "models",
  seed: "seeds",
  snapshot: "snapshots",
  test: "tests",
  macro: "macros",
  analysis: "analyses",
  docs: "docs",
  function: "functions",
};
export const resourceKinds = Object.keys(defaultFolders) as (keyof typeof defaultFolders)[];
const oldKeys: Readonly<Record<string, string>> = { model: "source-paths", seed: "data-paths" };

export interface PackageFile {
  /** From the project's root. */
  readonly path: string;
  /** The folders between the resource folder and the file. */
  readonly folders: readonly string[];
  readonly stem: string;
  readonly extension: string;
}

/** The files that a package's .dbtignore names, by patterns as in .gitignore. */
function ignoredIn(root: string, folder: string): ReadonlySet<string> {
  const file = join(folder, ".dbtignore");
  if (!existsSync(resolve(root, file))) return new Set();
  const lines = readText({ root }, file)
    .file.text.split("\n")
    .map((line) => line.trim());
  const patterns = lines.flatMap((line) => {
    const [, not = "", path] = /^(!?)([^#].*?)\/?$/.exec(line) ?? [];
    return path === undefined ? [] : not + (path.includes("/") ? path.replace(/^\//, "") : `**/${path}`);
  });
  const found = patterns.length > 0 ? globSync(patterns, { cwd: resolve(root, folder), absolute: true }) : [];
  return new Set(found.map((path) => shownPath(root, path)));
}

/** As written in a package's dbt_project.yml. */
export function foldersOf(settings: Entry, kind: keyof typeof defaultFolders): string[] {
  const listed = [`${kind}-paths`, own(oldKeys, kind) ?? ""].map((key) => settings.at(key)).find(({ value }) => value);
  return listed?.items().map(({ value }) => str(value)) ?? [defaultFolders[kind]];
}

export function filesOf(project: Folder, owner: Package, kind: keyof typeof defaultFolders): PackageFile[] {
  const { root } = project;
  return foldersOf(owner.settings, kind).flatMap((written) => {
    const folder = shownPath(root, resolve(root, owner.folder, written));
    return listFiles(project, folder)
      .filter((path) => !owner.ignored.has(path))
      .map((path) => {
        const { dir, name, ext } = posix.parse(path.slice(folder.length));
        return { path, folders: dir.split("/").filter(Boolean), stem: name, extension: ext.toLowerCase() };
      });
  });
}

function readVars(given: readonly string[]): ReadonlyMap<string, Entry> {
  return new Map(
    given.flatMap((text): [string, Entry][] => {
      const [, name, value = ""] = /^([\w.-]+)=(.*)$/s.exec(text) ?? [];
      // After a name and `=`, a date is text: there is no other way to give it as such.
      const yaml = name === undefined ? text : /^\d{4}-\d\d-\d\d/.test(value) ? JSON.stringify(value) : value;
      const entry = parseEntry(wholeFile("--vars", yaml));
      if (name !== undefined) return [[name, entry]];
      if (entry.isMap) return entry.entries();
      throw usageError({
        code: "bad-arguments",
        message: "--vars got neither a map nor name=value.",
        help: "Write a map, such as '{days: 3}' with a space after the colon, or days=3.",
      });
    }),
  );
}

function packageFolders(root: string, project: Entry, declared: readonly Entry[]): string[] {
  const installed = installFolder(project);
  const names = existsSync(resolve(root, installed)) ? readdirSync(resolve(root, installed)).sort() : [];
  return [
    ...names.map((name) => join(installed, name)),
    ...declared.flatMap((each) => each.at("local").text ?? []),
  ].filter((folder) => existsSync(resolve(root, folder, "dbt_project.yml")));
}

export interface Settings {
  /** By `--vars`. */
  readonly given: ReadonlyMap<string, Entry>;
  /** dbt_project.yml. */
  readonly project: Entry;
  readonly flags: Flags;
  readonly names: Names;
}

/** What needs neither the profile nor the packages. */
export function readSettings(options: ReadOptions): Settings {
  const given = readVars(options.vars);
  for (const [name, { value }] of given) options.secrets?.give(name, value);
  const plain = { ...commonNames(options), var: variable((name) => given.get(name)?.value) };
  const project = readEntry(options, "dbt_project.yml").rendered(yamlRenderer(environmentWith(plain)));
  const flags = readFlags(options, project, given);
  return { given, project, flags, names: { ...plain, ...flagNames(flags) } };
}

/** A package's name can differ from its address, so each installed one that nothing names may stand for one of the rest. */
function missingOf(root: string, declared: readonly Entry[], installed: readonly Package[]): Site["missing"] {
  const locked = declared.length > 0 ? (lockIn(root)?.at("packages").items() ?? []) : [];
  const wanted = declared.map((entry) => {
    const local = entry.at("local").text;
    const file = local && join(local, "dbt_project.yml");
    const ownName = file && existsSync(resolve(root, file)) ? readEntry({ root }, file).at("name").text : undefined;
    return { name: ownName ?? likelyName(entry, locked), file: entry.span.file.path };
  });
  const unnamed = installed.filter(({ name }) => !wanted.some((each) => each.name === name));
  const unfound = wanted.filter(({ name }) => !installed.some((each) => each.name === name));
  const strangers = unnamed.filter(({ name }) => !locked.some((each) => each.at("name").text === name));
  return unfound.length > strangers.length ? unfound : [];
}

export function readSite(options: ReadOptions): Site {
  const { given, project, flags, names: common } = readSettings(options);
  const profile = readProfile(project, common, options);
  const names = { ...common, target: profile.value, project_name: project.need("name"), selected_resources: [] };
  const packageAt = (folder: string, file: Entry): Package => {
    const settings = file.rendered(yamlRenderer(environmentWith(names)));
    return { name: settings.need("name"), folder, settings, ignored: ignoredIn(options.root, folder) };
  };
  const root = packageAt("", project);
  const declared = declaredIn(options.root);
  const packages = [
    root,
    ...packageFolders(options.root, project, declared).map((folder) =>
      packageAt(folder, readEntry(options, join(folder, "dbt_project.yml"))),
    ),
  ].filter(({ name }, at, all) => all.findIndex((other) => other.name === name) === at);
  const missing = missingOf(options.root, declared, packages.slice(1));
  const macroFiles = (owner: Package) =>
    [
      ...filesOf(options, owner, "macro"),
      ...filesOf(options, owner, "test").filter(({ folders }) => folders[0] === "generic"),
    ].flatMap(({ path, extension }) => (extension === ".sql" ? readText(options, path) : []));
  return {
    ...{ options, flags, root, packages, profile, names },
    missing,
    absent: missing.map(({ name }) => name),
    selection: {},
    macros: readMacros(new Map(packages.map((owner) => [owner.name, macroFiles(owner)]))),
    variable(owner, name) {
      const scopes = [root, owner].map(({ settings }) => settings.at("vars").rendered(undefined));
      const entries = [given.get(name), ...scopes.flatMap((vars) => [vars.at(owner.name).at(name), vars.at(name)])];
      return entries.map((entry) => entry?.value).find((value) => value !== undefined);
    },
  };
}
