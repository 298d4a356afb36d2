/** The models, snapshots, seeds, analyses and hooks of a package. */

import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { type Span, textOf, wholeFile } from "../../core/diagnostic.js";
import { memoized } from "../../core/memo.js";
import { orUnreadable, readText } from "../files.js";
import { blockName, type ParsedTemplate, parseTemplate, renderSpan, spliced, str } from "../jinja/index.js";
import { templateAt } from "./builtins.js";
import { flagAt, type Layer, layerOf } from "./config.js";
import type { Entry } from "./entry.js";
import { checksumOf, type Fields } from "./fields.js";
import { type Draft, parseResource, renderHooks } from "./parse.js";
import { fromPython, isPython } from "./python-calls.js";
import { configOf, type Resource } from "./resource.js";
import { asWritten, type Contents, type Declared, fileIn, withExtension } from "./schema-files.js";
import type { PackageFile, Site } from "./site.js";

type Described = Pick<Resource, "name" | "declared" | "key" | "version" | "properties" | "patch" | "fields">;
type Body = Pick<Draft, "span" | "render" | "fault" | "file" | "code" | "fields">;

/** By the stem of each file that the entry may describe. */
function versionsOf(patch: Declared): [string, Described][] {
  const model = patch.entry;
  const declared = model.need("name");
  const versions = model.at("versions").items();
  if (versions.length === 0) return [[declared, { name: declared, declared, properties: [model], patch }]];
  const numbers = versions.map((version) => version.at("v"));
  const newest =
    model.at("latest_version").text === undefined
      ? numbers.toSorted((a, b) => str(a.value).localeCompare(str(b.value), "en", { numeric: true })).at(-1)
      : model.at("latest_version");
  return versions.flatMap((entry) => {
    const v = entry.need("v");
    const [name, latest] = [`${declared}.v${v}`, v === newest?.text];
    const described: Described = {
      ...{ name, declared, key: name, version: { v, latest }, properties: [model, entry], patch },
      fields: () => ({ version: entry.at("v").value, latest_version: newest?.value }),
    };
    const stems = [entry.at("defined_in").text ?? `${declared}_v${v}`, ...(latest ? [declared] : [])];
    return stems.map((stem): [string, Described] => [stem, described]);
  });
}

const templated = (template: ParsedTemplate, span: Span): Pick<Draft, "span" | "render"> => ({
  span,
  render: (environment) => renderSpan(template, environment, span.file.path),
});

/** A mistake that has no place of its own is shown at the start of the file. */
export function fromFile(site: Site, { owner }: Contents, file: PackageFile): Body {
  const text = readText(site.options, file.path);
  return {
    ...templated(parseTemplate(text), { ...text, end: 0 }),
    file: fileIn(site, owner, file),
    code: asWritten(site, text.file)(textOf(text).trim()),
  };
}

/** The settings that an entry may have beside `config`, or in it. */
const lifted = ["meta", "docs", "group", "contract", "access"];

const patchLayers = (properties: readonly Entry[]): Layer[] =>
  properties.flatMap((entry) => [entry.entries().filter(([key]) => lifted.includes(key)), layerOf(entry.at("config"))]);

/** dbt knows a larger seed only by its path. */
const HASHED_SEED_BYTES = 2 ** 20;

function seedBody(site: Site, { owner }: Contents, each: PackageFile): Body {
  const [path, file] = [resolve(site.options.root, each.path), fileIn(site, owner, each)];
  const read = (): Fields =>
    statSync(path).size > HASHED_SEED_BYTES
      ? { name: "path", checksum: file.original }
      : checksumOf(readFileSync(path, "utf8"));
  const checksum = memoized((shown: string) => orUnreadable(shown, read));
  return {
    ...{ span: wholeFile(each.path, ""), file },
    fields: () => ({
      checksum: checksum(each.path),
      root_path: resolve(site.options.root, owner.folder),
    }),
  };
}

const snapshotBlock = /\{%-?\s*snapshot\s+(\w+)\s*-?%\}(.*?)\{%-?\s*endsnapshot\s*-?%\}/gs;

function snapshotsIn(site: Site, { owner }: Contents, each: PackageFile): [string, Body][] {
  const text = readText(site.options, each.path);
  const whole = asWritten(site, text.file)(textOf(text));
  const written = new Map([...whole.matchAll(snapshotBlock)].map(([, name, code]) => [name, code]));
  return parseTemplate(text, ["snapshot"])
    .filter(({ tag }) => tag === "snapshot")
    .map((block) => [
      blockName(block),
      {
        ...templated(block.body, block.span),
        ...{ file: fileIn(site, owner, each), code: written.get(blockName(block)) ?? "" },
        fields: () => ({ checksum: checksumOf(whole) }),
      },
    ]);
}

const moments = ["on-run-start", "on-run-end"] as const;

function operationsOf(site: Site, { owner }: Contents): Resource[] {
  return moments.flatMap((moment) =>
    owner.settings
      .at(moment)
      .rendered(undefined)
      .items()
      .map((hook, at) => {
        const name = `${owner.name}-${moment}-${at}`;
        const draft: Draft = {
          ...{ kind: "operation", name, declared: name, owner, fqn: [owner.name, "hooks", name], span: hook.span },
          ...{ properties: [], tags: [moment], code: (hook.isMap ? hook.at("sql") : hook).text ?? "" },
          file: { original: "./dbt_project.yml", path: `hooks/${name}.sql` },
          fields: () => ({ index: BigInt(at + 1), checksum: checksumOf(hook.span.file.text) }),
          render: (environment) => spliced(hook.span, renderHooks(hook, environment)),
        };
        return parseResource(site, draft, (inline) => [inline]);
      }),
  );
}

const plurals = { model: "models", snapshot: "snapshots", seed: "seeds", analysis: "analyses" } as const;

/** One package may describe a resource of another, unless it has an enabled one of that name itself. */
function describedFor(
  site: Site,
  contents: Contents,
  all: readonly Contents[],
  kind: keyof typeof plurals,
): Map<string, Described> {
  const entries = (each: Contents): [string, Described][] => each.declared(plurals[kind]).flatMap(versionsOf);
  const filesIn = (each: Contents): PackageFile[] => withExtension(each.files[kind], ".sql", ".py", ".csv");
  const stems = new Set(filesIn(contents).map(({ stem }) => stem));
  const isOn = ({ owner }: Contents, { folders, stem }: PackageFile): boolean =>
    flagAt(configOf(site, { kind, owner, fqn: [owner.name, ...folders, stem] }).config, "enabled") !== false;
  const others = kind === "snapshot" || stems.size === 0 ? [] : all.filter((other) => other !== contents);
  const foreign = others.flatMap((other) =>
    entries(other).filter(
      ([stem]) => stems.has(stem) && !filesIn(other).some((file) => file.stem === stem && isOn(other, file)),
    ),
  );
  return new Map([...foreign, ...entries(contents)]);
}

export function discover(site: Site, contents: Contents, all: readonly Contents[]): Resource[] {
  const { owner, files, declared } = contents;
  const reader = (kind: keyof typeof plurals) => {
    const described = describedFor(site, contents, all, kind);
    return (stem: string, folders: readonly string[], body: Body): Resource => {
      const about: Described = described.get(stem) ?? { name: stem, declared: stem, properties: [] };
      const fqn = [owner.name, ...folders, about.declared, ...(about.version ? [`v${about.version.v}`] : [])];
      const fields = (self: Resource): Fields => ({ ...about.fields?.(self), ...body.fields?.(self) });
      // Whatever its folder says, a Python model is a table unless its own files differ.
      const usual: Layer = isPython(body) ? [["materialized", { value: "table", span: body.span }]] : [];
      const written = [usual, ...patchLayers(about.properties)];
      return parseResource(site, { kind, owner, fqn, ...about, ...body, fields }, (inline) => [...written, inline]);
    };
  };
  const [model, snapshot, seed, analysis] = [reader("model"), reader("snapshot"), reader("seed"), reader("analysis")];
  const python = (each: PackageFile): Resource => {
    const text = readText(site.options, each.path);
    const about = {
      file: fileIn(site, owner, each),
      code: textOf(text).trim(),
      fields: () => ({ language: "python" }),
    };
    return model(each.stem, each.folders, { ...fromPython(text), ...about });
  };
  return [
    ...withExtension(files.seed, ".csv").map((each) => seed(each.stem, each.folders, seedBody(site, contents, each))),
    ...withExtension(files.model, ".sql").map((each) => model(each.stem, each.folders, fromFile(site, contents, each))),
    ...withExtension(files.model, ".py").map(python),
    ...withExtension(files.snapshot, ".sql").flatMap((each) =>
      snapshotsIn(site, contents, each).map(([name, body]) => snapshot(name, [...each.folders, each.stem], body)),
    ),
    ...declared("snapshots").flatMap(({ entry, folders, file }) => {
      const { text, span } = entry.at("relation");
      if (text === undefined) return [];
      const [name, code] = [entry.need("name"), `select * from {{ ${text} }}`];
      return snapshot(name, folders, {
        ...templated(templateAt(code, span), entry.span),
        ...{ code, file: { ...file, path: `${file.path}/${name}.sql` } },
        fields: () => ({ checksum: checksumOf(span.file.text) }),
      });
    }),
    ...withExtension(files.analysis, ".sql")
      .map((each) => ({ ...each, folders: ["analysis", ...each.folders] }))
      .map((each) => analysis(each.stem, each.folders, fromFile(site, contents, each))),
    ...operationsOf(site, contents),
  ];
}
