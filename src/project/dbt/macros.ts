/** The macros of each package, with ingot's own for dbt itself and for a dbt_utils that is not installed. */
import { type Span, wholeFile } from "../../core/diagnostic.js";
import { blockName, type ParsedTemplate, parseTemplate, type Statement } from "../jinja/index.js";
import { dbtMacros } from "./macros/dbt.js";
import { dbtUtilsMacros } from "./macros/dbt-utils.js";
import { materializingMacros } from "./macros/materializing.js";

export interface Macros {
  has(owner: string): boolean;
  find(owner: string, name: string): Statement | undefined;
  /** Those of a package's macro files. */
  blocks(owner: string): readonly Statement[];
}

const blocksOf = (file: Span): ParsedTemplate => parseTemplate(file, ["test", "materialization", "docs"]);

/** dbt names it after its adapter: `materialization_table_default`. */
function materializationMacro(block: Statement): Statement {
  const [, adapter = "default"] = /adapter\s*=\s*["'](\w+)/.exec(block.head) ?? [];
  return { ...block, tag: "macro", head: `materialization_${blockName(block)}_${adapter}()` };
}

function byName(blocks: ParsedTemplate): ReadonlyMap<string, Statement> {
  const macros = blocks
    .map((block) => (block.tag === "materialization" ? materializationMacro(block) : block))
    .filter(({ tag }) => tag === "macro" || tag === "test");
  return new Map(macros.map((block) => [`${block.tag === "test" ? "test_" : ""}${blockName(block)}`, block]));
}

const standIns = new Map([
  ["dbt", dbtMacros + materializingMacros],
  ["dbt_utils", dbtUtilsMacros],
]);

export const isStandIn = (macro: Statement): boolean => macro.span.file.path === "";

export function readMacros(files: ReadonlyMap<string, readonly Span[]>): Macros {
  const blocks = new Map([...files].map(([owner, texts]) => [owner, texts.flatMap(blocksOf)]));
  const tables = new Map([...blocks].map(([owner, each]) => [owner, byName(each)]));
  return {
    has: (owner) => tables.has(owner) || standIns.has(owner),
    find(owner, name) {
      const standIn = standIns.get(owner);
      if (standIn && !tables.has(owner)) tables.set(owner, byName(blocksOf(wholeFile("", standIn))));
      return tables.get(owner)?.get(name);
    },
    blocks: (owner) => blocks.get(owner) ?? [],
  };
}
