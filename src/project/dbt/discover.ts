/** The models, snapshots and seeds of a package. */
import { failure, type Span, wholeFile } from "../../core/diagnostic.js";
import { readText } from "../files.js";
import { blockName, type ParsedTemplate, parseTemplate, renderSpan } from "../jinja/index.js";
import { templateAt } from "./builtins.js";
import { layerOf, unsupported } from "./config.js";
import type { Entry } from "./entry.js";
import { type Draft, parseResource } from "./parse.js";
import type { Resource } from "./resource.js";
import type { Contents } from "./schema-files.js";
import type { PackageFile, Site } from "./site.js";

type Described = Pick<Resource, "name" | "declared" | "version" | "properties">;

function versionsOf(model: Entry): [string, Described][] {
  const declared = model.need("name");
  const versions = model.at("versions").items();
  if (versions.length === 0) return [[declared, { name: declared, declared, properties: [model] }]];
  const numbers = versions.map((version) => version.need("v"));
  const newest =
    model.at("latest_version").text ?? numbers.toSorted((a, b) => a.localeCompare(b, "en", { numeric: true })).at(-1);
  return versions.flatMap((entry) => {
    const v = entry.need("v");
    const latest = v === newest;
    const described = { name: `${declared}.v${v}`, declared, version: { v, latest }, properties: [model, entry] };
    const stems = [entry.at("defined_in").text ?? `${declared}_v${v}`, ...(latest ? [declared] : [])];
    return stems.map((stem): [string, Described] => [stem, described]);
  });
}

export const templated = (template: ParsedTemplate, span: Span): Pick<Draft, "span" | "render"> => ({
  span,
  render: (environment) => renderSpan(template, environment, span.file.path),
});

/** A mistake that has no place of its own is shown at the start of the file. */
export const fromFile = (text: Span): Pick<Draft, "span" | "render"> =>
  templated(parseTemplate(text), { ...text, end: 0 });

export const withExtension = (files: readonly PackageFile[], extension: string): PackageFile[] =>
  files.filter((file) => file.extension === extension);

export function discover(site: Site, { owner, files, declared }: Contents): Resource[] {
  const { root } = site.options;
  const reader = (kind: "model" | "snapshot" | "seed") => {
    const described = new Map(declared(`${kind}s`).flatMap(({ entry }) => versionsOf(entry)));
    return (stem: string, folders: readonly string[], body: Pick<Draft, "span" | "render" | "fault">): Resource => {
      const about: Described = described.get(stem) ?? { name: stem, declared: stem, properties: [] };
      const fqn = [owner.name, ...folders, about.declared, ...(about.version ? [`v${about.version.v}`] : [])];
      const written = about.properties.flatMap((entry) => [
        entry.entries().filter(([key]) => key === "meta"),
        layerOf(entry.at("config")),
      ]);
      return parseResource(site, { kind, owner, fqn, ...about, ...body }, (inline) => [...written, inline]);
    };
  };
  const [model, snapshot, seed] = [reader("model"), reader("snapshot"), reader("seed")];
  const python = ({ path, stem, folders }: PackageFile): Resource => {
    const span = { ...readText(root, path), end: 0 };
    const fault = failure(
      unsupported("Python models", span, `Rewrite it in SQL, or leave it out with --exclude ${stem}+.`),
    );
    return model(stem, folders, { span, fault });
  };
  return [
    ...withExtension(files.seed, ".csv").map(({ path, stem, folders }) =>
      seed(stem, folders, { span: wholeFile(path, "") }),
    ),
    ...withExtension(files.model, ".sql").map(({ path, stem, folders }) =>
      model(stem, folders, fromFile(readText(root, path))),
    ),
    ...withExtension(files.model, ".py").map(python),
    ...withExtension(files.snapshot, ".sql").flatMap(({ path, stem, folders }) =>
      parseTemplate(readText(root, path), ["snapshot"])
        .filter(({ tag }) => tag === "snapshot")
        .map((block) => snapshot(blockName(block), [...folders, stem], templated(block.body, block.span))),
    ),
    ...declared("snapshots").flatMap(({ entry, folders }) => {
      const { text, span } = entry.at("relation");
      if (text === undefined) return [];
      return snapshot(
        entry.need("name"),
        folders,
        templated(templateAt(`select * from {{ ${text} }}`, span), entry.span),
      );
    }),
  ];
}
