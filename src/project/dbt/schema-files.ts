/** The YAML files that describe models, sources and tests, and the Markdown files that hold their descriptions. */
import { statSync } from "node:fs";
import { relative, resolve, sep } from "node:path";
import { IngotError, type SourceFile } from "../../core/diagnostic.js";
import { readText } from "../files.js";
import { fn, str, TemplateFault } from "../jinja/index.js";
import { environmentWith, variable, yamlRenderer } from "./builtins.js";
import { type Entry, readEntry } from "./entry.js";
import { filesOf, type Package, type PackageFile, type Site } from "./site.js";

export interface Declared {
  readonly entry: Entry;
  readonly owner: Package;
  readonly folders: readonly string[];
  /** From the folder of the package, and from the folder that dbt_project.yml lists. */
  readonly file: { readonly original: string; readonly path: string };
}

export interface Doc {
  readonly name: string;
  readonly text: string;
  readonly owner: Package;
  readonly file: Declared["file"];
}

export interface Contents {
  readonly owner: Package;
  readonly files: Readonly<
    Record<"model" | "seed" | "snapshot" | "test" | "analysis" | "macro", readonly PackageFile[]>
  >;
  /** Its schema files, each as a whole. */
  readonly schemas: readonly Declared[];
  /** The entries under one top-level key of all of them. */
  declared(key: string): Declared[];
  docs(): readonly Doc[];
}

export const fileIn = ({ options }: Site, owner: Package, { path, folders }: PackageFile): Declared["file"] => ({
  original: relative(resolve(options.root, owner.folder), resolve(options.root, path)).replaceAll(sep, "/"),
  path: [...folders, path.slice(path.lastIndexOf("/") + 1)].join("/"),
});

/** Gives a part of a file its CRLF line ends back, since dbt keeps and hashes them. The file's size tells whether it has them. */
export function asWritten({ options }: Site, { path, text }: SourceFile): (part: string) => string {
  const dropped =
    (statSync(resolve(options.root, path), { throwIfNoEntry: false })?.size ?? 0) - Buffer.byteLength(text);
  const isCrlf = dropped > 0 && dropped >= text.split("\n").length - 1;
  return (part) => (isCrlf ? part.replaceAll("\n", "\r\n") : part);
}

export const withExtension = (files: readonly PackageFile[], ...extensions: string[]): PackageFile[] =>
  files.filter((file) => extensions.includes(file.extension));

function readDocs(site: Site, owner: Package, files: readonly PackageFile[]): Doc[] {
  const block = /\{%-?\s*docs\s+(\w+)\s*-?%\}(.*?)\{%-?\s*enddocs\s*-?%\}/gs;
  const raw = /\{%-?\s*(?:end)?raw\s*-?%\}/g;
  return withExtension(files, ".md").flatMap((each) =>
    [...readText(site.options, each.path).file.text.matchAll(block)].map(([, name = "", body = ""]) => ({
      ...{ name, owner, file: fileIn(site, owner, each) },
      text: body.replace(raw, "").trim(),
    })),
  );
}

const distinctFiles = (files: readonly PackageFile[]): PackageFile[] => [
  ...new Map(files.map((file) => [file.path, file])).values(),
];

function contentsOf(site: Site, owner: Package, docNamed: (name: string, from?: string) => string): Contents {
  const list = (kind: keyof Contents["files"] | "docs"): PackageFile[] => filesOf(site.options, owner, kind);
  const files = {
    ...{ model: list("model"), seed: list("seed"), snapshot: list("snapshot") },
    ...{ test: list("test"), analysis: list("analysis"), macro: list("macro") },
  };
  const all = distinctFiles(Object.values(files).flat());
  const doc = fn(["package", "name"], (first, second) =>
    second === undefined ? docNamed(str(first)) : docNamed(str(second), str(first)),
  );
  const render = yamlRenderer(
    environmentWith({ ...site.names, doc, var: variable((name) => site.variable(owner, name)) }),
  );
  const schemas = withExtension(all, ".yml", ".yaml").map((each) => ({
    entry: readEntry(site.options, each.path).rendered(render),
    ...{ owner, folders: each.folders, file: fileIn(site, owner, each) },
  }));
  let docs: readonly Doc[] | undefined;
  return {
    ...{ owner, files, schemas },
    declared: (key) =>
      schemas.flatMap((schema) =>
        schema.entry
          .at(key)
          .items()
          .map((entry) => ({ ...schema, entry })),
      ),
    docs: () => (docs ??= readDocs(site, owner, distinctFiles([...all, ...list("docs")]))),
  };
}

/** Of each package, the root first. */
export function readContents(site: Site): Contents[] {
  let docs: ReadonlyMap<string, string> | undefined;
  function docNamed(name: string, packages: readonly string[]): string {
    docs ??= new Map(all.flatMap((each) => each.docs().map((doc) => [`${doc.owner.name}.${doc.name}`, doc.text])));
    const [text] = packages.flatMap((each) => docs?.get(`${each}.${name}`) ?? []);
    if (text === undefined) throw new TemplateFault(`There is no docs block named ${name}.`);
    return text;
  }
  const names = site.packages.map(({ name }) => name);
  const all: Contents[] = site.packages.map((owner) =>
    contentsOf(site, owner, (name, from) => docNamed(name, from ? [from] : [site.root.name, owner.name, ...names])),
  );
  return all;
}

/** A description that cannot be rendered is not worth stopping a run for. */
export function descriptionOf(entry: Entry | undefined): string | undefined {
  try {
    return entry?.at("description").text;
  } catch (error) {
    if (error instanceof IngotError) return entry?.at("description").rendered(undefined).text;
    throw error;
  }
}
