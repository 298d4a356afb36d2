/** The YAML files that describe models, sources and tests, and the Markdown files that hold their descriptions. */
import { IngotError } from "../../core/diagnostic.js";
import { readText } from "../files.js";
import { fn, str } from "../jinja/index.js";
import { environmentWith, variable, yamlRenderer } from "./builtins.js";
import { type Entry, readEntry } from "./entry.js";
import { filesOf, type Package, type PackageFile, type Site } from "./site.js";

export interface Declared {
  readonly entry: Entry;
  readonly folders: readonly string[];
}

export interface Contents {
  readonly owner: Package;
  readonly files: Readonly<Record<"model" | "seed" | "snapshot" | "test", readonly PackageFile[]>>;
  /** The entries under one top-level key of all its schema files. */
  declared(key: string): Declared[];
}

function readDocs(root: string, files: readonly PackageFile[]): ReadonlyMap<string, string> {
  const block = /\{%-?\s*docs\s+(\w+)\s*-?%\}(.*?)\{%-?\s*enddocs\s*-?%\}/gs;
  const texts = files.filter(({ extension }) => extension === ".md").map(({ path }) => readText(root, path).file.text);
  return new Map(
    texts.flatMap((text) => [...text.matchAll(block)].map(([, name = "", body = ""]) => [name, body.trim()])),
  );
}

export function readContents(site: Site, owner: Package): Contents {
  const { root } = site.options;
  const list = (kind: keyof Contents["files"]): PackageFile[] => filesOf(root, owner, kind);
  const files = { model: list("model"), seed: list("seed"), snapshot: list("snapshot"), test: list("test") };
  const all = [...new Map(Object.values(files).flatMap((each) => each.map((file) => [file.path, file]))).values()];
  let docs: ReadonlyMap<string, string> | undefined;
  const doc = fn(["package", "name"], (first, second) => {
    docs ??= readDocs(root, [
      ...all,
      ...(["macro", "analysis", "docs"] as const).flatMap((kind) => filesOf(root, owner, kind)),
    ]);
    return docs.get(str(second ?? first)) ?? "";
  });
  const render = yamlRenderer(
    environmentWith({ ...site.names, doc, var: variable((name) => site.variable(owner, name)) }),
  );
  const schemas = all
    .filter(({ extension }) => extension === ".yml" || extension === ".yaml")
    .map(({ path, folders }) => ({ file: readEntry(root, path).rendered(render), folders }));
  return {
    owner,
    files,
    declared: (key) =>
      schemas.flatMap(({ file, folders }) =>
        file
          .at(key)
          .items()
          .map((entry) => ({ entry, folders })),
      ),
  };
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
