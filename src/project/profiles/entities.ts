/** Each entity: its id types, the rows that link its ids, and the models that it gives. */
import { textOf } from "../../core/diagnostic.js";
import type { Model } from "../../core/model/project.js";
import { didYouMean } from "../../core/suggest.js";
import { quoted, textLiteral } from "../../core/token.js";
import { findNamed } from "../../core/types.js";
import type { Findings } from "../findings.js";
import { refuseEqualNames } from "../names.js";
import type { Declarations, VarSpec } from "./declarations.js";
import { featureModels, featuresName, featureTable } from "./features.js";
import { type Holder, holderNamedAt, mistake, modelOf } from "./holders.js";
import { type Entity, identityModels, idsOf, isMainType, type Stitching } from "./identity.js";
import { checkMerge } from "./merge.js";
import { addressOf } from "./sql.js";
import { type Var, type VarScope, varOf } from "./vars.js";

export type EntitySpec = Declarations["project"]["entities"][number] & Pick<Entity, "span" | "mainColumn" | "graph">;

const stitcherOf = ({ stitchers }: Declarations, name: string, path: string | undefined) =>
  findNamed(stitchers, path?.split("/").at(-1) ?? "") ?? stitchers.find((each) => (each.entity_key ?? name) === name);

/** A project that declares no entity has those that its ids name. */
export function entitySpecs(declared: Declarations): EntitySpec[] {
  const { project, inputs, vars } = declared;
  const implied = new Set(inputs.flatMap(({ ids }) => ids.map(({ entity = "user" }) => entity)));
  if (vars.length > 0 && implied.size === 0) implied.add("user");
  const blank = { id_types: [], id_column_name: undefined, id_stitcher: undefined, feature_views: undefined };
  const entities = project.entities.length > 0 ? project.entities : [...implied].map((name) => ({ ...blank, name }));
  return entities.map((entity, at) => ({
    ...entity,
    span: project.at("entities", at, "name").span,
    mainColumn: entity.id_column_name ?? `${entity.name}_main_id`,
    graph: stitcherOf(declared, entity.name, entity.id_stitcher)?.name ?? `${entity.name}_id_graph`,
  }));
}

/** A var in a bare list is of the entity that its list mentions, or else of the first. */
export function entityOfVar(entities: readonly EntitySpec[], { entity, group, span }: VarSpec): EntitySpec {
  const names = entities.map(({ name }) => name);
  const mentioned = (): EntitySpec | undefined =>
    entities.find(({ name }) => textOf(group.span).replaceAll(" ", "").includes(`{{${name}.`));
  const found = entity === undefined ? (mentioned() ?? entities[0]) : entities.find(({ name }) => name === entity);
  if (found) return found;
  const help = `${didYouMean(entity ?? "", names)}Declare it under entities in pb_project.yaml.`;
  throw mistake("unknown-entity", span, `This var is of the entity ${entity}, which the project does not have.`, help);
}

/** `derived` are the holders that rest on an id graph, and so cannot feed one. */
function entityOf(reading: Stitching, spec: EntitySpec, derived: ReadonlySet<Holder>): Entity {
  const { holders, declared } = reading;
  const stitcher = stitcherOf(declared, spec.name, spec.id_stitcher);
  const listed = stitcher?.edge_sources.map((path, at) =>
    holderNamedAt(holders, path, stitcher.at("edge_sources", at).span),
  );
  const linkable = (holder: Holder) => idsOf(holder, spec.name).filter(({ type }) => !isMainType(type));
  const edgeSources = holders.filter((holder) =>
    linkable(holder).some(({ links }) => (listed?.length ? listed.includes(holder) : links && !derived.has(holder))),
  );
  const used = holders.flatMap((holder) => linkable(holder).map(({ type }) => type));
  return {
    ...spec,
    edgeSources,
    idTypes: [...new Set([...spec.id_types.filter((type) => !isMainType(type)), ...used])],
  };
}

/** The features by each id of one type, in place of the main id. */
function featureViews(reading: Stitching, entity: Entity, { feature_views: views }: EntitySpec): Model[] {
  const [features, graph, main] = [addressOf(featuresName(entity)), addressOf(entity.graph), quoted(entity.mainColumn)];
  const view = (name: string, text: string): Model => modelOf(reading, name, entity.span, { kind: "view" }, [text]);
  const byId = (views?.using_ids ?? []).map(({ id, name = `${entity.name}_features_by_${id}` }) =>
    view(
      name,
      `SELECT g.other_id AS ${quoted(id)}, f.* FROM ${graph} AS g JOIN ${features} AS f ON f.${main} = g.${main} WHERE g.other_id_type = ${textLiteral(id)}`,
    ),
  );
  return views?.name && views.name !== featuresName(entity)
    ? [view(views.name, `SELECT * FROM ${features}`), ...byId]
    : byId;
}

function featureTables(scope: VarScope, entity: Entity, vars: readonly Var[]): Model[] {
  const tables = scope.declared.featureTables.filter(({ entity_key: key = entity.name }) => key === entity.name);
  return tables.map(({ name, features, at, span }) => {
    const shown = features.map((feature, index) => {
      const found = vars.find((each) => each.spec.kind === "entity_var" && each.name === feature);
      if (found) return found;
      const message = `The entity ${entity.name} has no var ${feature}.`;
      throw mistake("unknown-var", at("features", index).span, message, "Declare it, or take it off this list.");
    });
    return { ...featureTable(scope, entity, vars, name, shown), span };
  });
}

export async function entityModels(
  reading: Stitching,
  spec: EntitySpec,
  specs: readonly VarSpec[],
  { derived, findings }: { readonly derived: ReadonlySet<Holder>; readonly findings: Findings },
): Promise<Model[]> {
  const entity = entityOf(reading, spec, derived);
  if (specs.length === 0 && entity.edgeSources.length === 0) return [];
  refuseEqualNames(specs.filter(({ kind }) => kind === "entity_var"));
  const scope: VarScope = { ...reading, entity: spec.name, mainColumn: spec.mainColumn, specs };
  const vars = (await Promise.all(specs.map((each) => findings.attempt(() => varOf(scope, each))))).flatMap(
    (each) => each ?? [],
  );
  for (const variable of vars) await findings.attempt(() => checkMerge(scope, variable, vars));
  findings.throwErrors();
  const tables = featureTables(scope, entity, vars);
  return [
    ...identityModels(reading, entity),
    ...featureModels(reading, entity, vars).filter(({ name }) => !findNamed(tables, name)),
    ...tables,
    ...featureViews(reading, entity, spec),
  ];
}
