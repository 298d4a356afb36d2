/** One pipeline that stands for several: a variant sets variables, and names and dependencies are rendered with them. */
import { usageError } from "../../core/diagnostic.js";
import { didYouMean } from "../../core/suggest.js";
import { own, parseTemplate, renderTemplate, spliced, toValue } from "../jinja/index.js";
import { keysOf, mapStrings, type Yaml } from "../yaml.js";

/** What the settings that say what an asset is are rendered with. */
export interface Identity {
  readonly variables: Readonly<Record<string, unknown>>;
  readonly variant: string | undefined;
}

/** The variables that the chosen variant sets. A pipeline that has no variants takes no notice of the choice. */
export function chosenVariant(variants: Yaml, chosen: string | undefined): Yaml | undefined {
  const names = keysOf(variants);
  if (names.length === 0) return undefined;
  if (chosen !== undefined && names.includes(chosen)) return variants.at(chosen);
  throw usageError({
    code: "unknown-variant",
    message:
      chosen === undefined ? "This pipeline has variants, and none is chosen." : `There is no variant ${chosen}.`,
    help: `${didYouMean(chosen ?? "", names)}Give --variant one of ${names.join(", ")}.`,
    span: variants.keySpan,
  });
}

export const noVariants = (chosen: string): Error =>
  usageError({
    code: "unknown-variant",
    message: `--variant names ${chosen}, and no pipeline here has variants.`,
    help: "Declare it under variants in pipeline.yml, or leave the flag out.",
  });

/** By their paths, without the places in lists. Queries, parameters and `enabled` are rendered later, with more names. */
const structural =
  /^(default\.)?(name|type|start_date|connection|default_connections\..*|tags|depends(\.asset)?|secrets\..*|materialization\.incremental_key|custom_checks\.name|columns\.(name|type|source_column|default|collation|merge_sql|foreign_key\..*))$/;
/** Outside a variant, braces in these are only text. */
const prose = /^(default\.)?(columns\.)?(description|owner)$/;

export function withIdentity(yaml: Yaml, { variables, variant }: Identity): Yaml {
  const names = { var: toValue(variables), variant: variant ?? "" };
  return mapStrings(yaml, (text, place) => {
    if (!/\{[{%]/.test(text)) return text;
    const path = place.path.filter((step) => typeof step === "string").join(".");
    if (!structural.test(path) && !(variant !== undefined && prose.test(path))) return text;
    return renderTemplate(parseTemplate(spliced(place.span, [text])), {
      undefinedValues: "strict",
      lookUp: (name) => own(names, name),
    });
  });
}
