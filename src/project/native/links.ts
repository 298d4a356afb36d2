/** Settings that name other parts of the project, and so can be checked only once all of it is read. */
import { withoutPrefix } from "../../core/address.js";
import { failure } from "../../core/diagnostic.js";
import type { Model, ProjectNode } from "../../core/model/project.js";
import { didYouMean } from "../../core/suggest.js";
import { allOf } from "../findings.js";
import type { Config } from "./config.js";
import { type DraftModel, entryKeyOf, type InputName } from "./models.js";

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
    const diagnostic = { code: "unknown-input", message, help: `${hint}Write the input's address.`, span };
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

export function warnOfIdleEntries(config: Config, models: readonly Model[]): void {
  const used = new Set(models.map(({ name }) => entryKeyOf(config, name)));
  for (const key of Object.keys(config.settings.models ?? {}).filter((each) => !used.has(each))) {
    config.findings.warn({
      code: "unknown-model",
      message: `These settings are for ${key}, and there is no such model.`,
      help: `${didYouMean(
        key,
        models.map(({ name }) => name),
      )}Write the model's address.`,
      span: config.yaml.at("models", key).keySpan,
    });
  }
}
