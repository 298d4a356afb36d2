/** Settings that name other parts of the project, and so can be checked only once all of it is read. */

import { withoutPrefix } from "../../core/address.js";
import type { DiagnosticCode } from "../../core/codes.js";
import { type Diagnostic, failure, IngotError, usageError } from "../../core/diagnostic.js";
import type { Model, ProjectNode } from "../../core/model/project.js";
import { didYouMean } from "../../core/suggest.js";
import { allOf } from "../findings.js";
import type { Config } from "./config.js";
import { entryKeyOf, isAbove, ownKeys } from "./layers.js";
import type { DraftModel, InputName } from "./models.js";

/** The models with the inputs in their assumptions spelt as the project spells them. */
export function linkInputs(
  { findings }: Config,
  drafts: readonly DraftModel[],
  nodes: readonly ProjectNode[],
): Model[] {
  const names = new Map(nodes.map(({ name }) => [name.toLowerCase(), name]));
  const link = ({ text, span }: InputName, mayBeTable: boolean): string => {
    const name = withoutPrefix(text);
    const found = names.get(name.toLowerCase()) ?? names.get(`sources.${name.toLowerCase()}`);
    if (found) return found;
    const hint = didYouMean(name, names.values());
    const message = `There is no model, seed or source named ${text}.`;
    const diagnostic: Diagnostic = { code: "unknown-input", message, help: `${hint}Write the input's address.`, span };
    if (!mayBeTable || name !== text) throw failure(diagnostic);
    if (hint) findings.warn(diagnostic);
    return name;
  };
  const linkAll = (inputs: readonly InputName[], mayBeTable: boolean): string[] =>
    allOf(inputs.map((input) => () => link(input, mayBeTable)));
  const linked = ({ node, ...draft }: DraftModel): Model => {
    const [fullScan, ignoreChanges] = allOf([
      () => linkAll(draft.fullScan, false),
      () => linkAll(draft.ignoreChanges, true),
    ]);
    return { ...node, assumptions: { ...node.assumptions, fullScan, ignoreChanges } };
  };
  return allOf(drafts.map((draft) => () => linked(draft)));
}

/** One table cannot carry on as two models. */
export function refuseBadRenames(models: readonly Model[], nodes: readonly ProjectNode[]): void {
  const present = new Map(nodes.map((node) => [node.name.toLowerCase(), node]));
  const heirs = new Map<string, Model>();
  const mistakes = models.flatMap((model) =>
    (model.renamedFrom ?? []).flatMap(({ name, span }): Diagnostic[] => {
      const [node, heir = model] = [present.get(name.toLowerCase()), heirs.get(name.toLowerCase())];
      heirs.set(name.toLowerCase(), heir);
      const mistake = (message: string, help: string): Diagnostic[] => [{ code: "bad-rename", message, help, span }];
      if (node === model)
        return mistake(`${name} is this model's own address.`, "Remove it: a table follows a new schema or alias.");
      if (node) {
        const message = `${model.name} is renamed from ${name}, which is still a ${node.kind} (${node.span.file.path}).`;
        return mistake(message, "Remove that file, or else renamed_from.");
      }
      if (heir === model) return [];
      const message = `${model.name} and ${heir.name} (${heir.span.file.path}) are both renamed from ${name}.`;
      return mistake(message, "Only one can have its table. Remove renamed_from from the other.");
    }),
  );
  if (mistakes.length > 0) throw new IngotError(mistakes, "usage");
}

function checkEntry(config: Config, key: string, names: readonly string[]): void {
  const [place, { findings }] = [config.yaml.at("models", key), config];
  const model = names.find((name) => entryKeyOf(config, name) === key);
  const isFolder = names.some((name) => name !== model && isAbove(key, name));
  const warn = (code: DiagnosticCode, message: string, help: string): void =>
    findings.warn({ code, message, help, span: place.keySpan });
  if (!isFolder && model === undefined) {
    const help = `${didYouMean(key, names)}Write the address of a model or a folder.`;
    warn("unknown-model", `These settings are for ${key}, and there is no such model.`, help);
  } else if (isFolder && config.folderKeys.includes(key)) {
    const own = ownKeys.find((each) => place.at(each).value !== undefined);
    if (own === undefined) return;
    const message = `${key} is a folder, and ${own} is for one model.`;
    const help = "Move it to the model's entry or frontmatter.";
    throw usageError({ code: "bad-settings", message, help, span: place.at(own).keySpan });
  } else if (isFolder) {
    const message = `These settings are for the model ${model}, and not for the folder ${key}.`;
    warn("ambiguous-entry", message, `Write ${key}.* for the folder, or ingot.${model} for the model.`);
  }
}

/** Each entry under `models` in ingot.yml is for a model or a folder. */
export function checkEntries(config: Config, models: readonly Model[]): void {
  const names = models.map(({ name }) => name);
  const named = new Set(names.map((name) => entryKeyOf(config, name)));
  const folders = new Set(names.flatMap((name) => name.split(".", 1)));
  const doubtful = Object.keys(config.settings.models ?? {}).filter((key) => !named.has(key) || folders.has(key));
  allOf(doubtful.map((key) => () => checkEntry(config, key, names)));
}
