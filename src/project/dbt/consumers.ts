/** What reads a project from outside: exposures and the semantic layer. They build nothing, but are selected and listed. */
import { str } from "../jinja/index.js";
import { type Layer, layerOf, textAt } from "./config.js";
import type { Entry } from "./entry.js";
import { type Field, type Fields, fieldsIn, jsonOf, pick, textsOf } from "./fields.js";
import { configFields, referenceFields, relationName } from "./node.js";
import { referencesIn } from "./parse.js";
import { configOf, groupOf, type Reference, type Resource, tagsOf } from "./resource.js";
import { type Contents, type Declared, descriptionOf } from "./schema-files.js";
import type { Site } from "./site.js";

function resourceOf(
  site: Site,
  kind: Resource["kind"],
  { entry, owner, folders, file }: Declared,
  own?: Layer,
): Resource {
  const name = entry.need("name");
  const identity = { kind, owner, fqn: [owner.name, ...folders, name] };
  return {
    ...{ ...identity, name, declared: name, span: entry.span, file, properties: [entry], references: [], location: {} },
    ...configOf(site, identity, own ?? layerOf(entry.at("config"))),
    tags: textsOf(entry.at("tags")),
  };
}

const metaOf = (self: Resource, entry: Entry): Fields => ({
  ...fieldsIn(entry.at("meta").value),
  ...fieldsIn(self.config.get("meta")?.value),
});

const ownerOf = (entry: Entry): Fields => ({ email: null, name: null, ...fieldsIn(entry.at("owner").value) });
const optional = (entry: Entry, read: (entry: Entry) => Field): Field =>
  entry.rendered(undefined).value ? read(entry) : null;
const named = (kind: Reference["kind"], entry: Entry): Reference => ({
  ...{ kind, within: undefined, span: entry.span },
  name: entry.isMap ? entry.need("name") : str(entry.value),
});

function exposureOf(site: Site, declared: Declared): Resource {
  const { entry } = declared;
  const resource = resourceOf(site, "exposure", declared);
  const references = referencesIn(site, resource, entry.at("depends_on").items());
  return {
    ...resource,
    references,
    fields: (self) => ({
      ...{ type: entry.need("type"), owner: ownerOf(entry), description: descriptionOf(entry) ?? "" },
      ...pick(entry, { label: null, maturity: null, url: null }),
      ...{ meta: metaOf(self, entry), tags: tagsOf(self).sort(), ...referenceFields(self) },
      config: { ...configFields(self), meta: metaOf(self, entry), tags: tagsOf(self).sort() },
    }),
  };
}

/** The Jinja of a filter is MetricFlow's to render. */
const filterOf = (entry: Entry): Field =>
  optional(entry, () => ({
    where_filters: textsOf(entry.rendered(undefined)).map((text) => ({ where_sql_template: text })),
  }));

const windowOf = (entry: Entry): Field =>
  optional(entry, ({ text = "" }) => {
    const [count, granularity = ""] = text.toLowerCase().split(/\s+/);
    return { count: BigInt(Number.parseInt(count ?? "", 10) || 0), granularity: granularity.replace(/s$/, "") };
  });

const measureInput = (entry: Entry): Fields => ({
  ...{ name: named("measure", entry).name, filter: filterOf(entry.at("filter")) },
  ...pick(entry, { alias: null, join_to_timespine: false, fill_nulls_with: null }),
});

const metricInput = (entry: Entry): Fields => ({
  ...{ name: named("metric", entry).name, filter: filterOf(entry.at("filter")), alias: entry.at("alias").text },
  ...{ offset_window: windowOf(entry.at("offset_window")), offset_to_grain: entry.at("offset_to_grain").text },
});

function measuresIn(metric: Entry): Entry[] {
  const parameters = metric.at("type_params");
  const conversion = parameters.at("conversion_type_params");
  return [parameters.at("measure"), conversion.at("base_measure"), conversion.at("conversion_measure")].flatMap(
    (each) => each.items(),
  );
}

/** Its own, and those of the metrics that it is made from. */
function inputMeasures(metric: Resource, seen = new Set<Resource>()): Fields[] {
  if (metric.kind !== "metric" || seen.size === seen.add(metric).size) return [];
  const [entry] = metric.properties;
  const own = entry ? (entry.at("agg").text ? [entry.at("name")] : measuresIn(entry)) : [];
  return [
    ...own.map(measureInput),
    ...(metric.links?.parents(metric) ?? []).flatMap((each) => inputMeasures(each, seen)),
  ];
}

function typeParameters(self: Resource, entry: Entry): Fields {
  const given = entry.at("type_params");
  const cumulative = given.at("cumulative_type_params").isMap ? given.at("cumulative_type_params") : given;
  return {
    ...{
      measure: optional(given.at("measure"), measureInput),
      input_measures: [...new Map(inputMeasures(self).map((each) => [JSON.stringify(jsonOf(each)), each])).values()],
    },
    numerator: optional(given.at("numerator"), metricInput),
    denominator: optional(given.at("denominator"), metricInput),
    ...{
      expr: given.at("expr").text,
      window: windowOf(given.at("window")),
      grain_to_date: given.at("grain_to_date").text,
    },
    metrics: given.at("metrics").items().map(metricInput),
    conversion_type_params: optional(given.at("conversion_type_params"), (each) => ({
      base_measure: measureInput(each.at("base_measure")),
      conversion_measure: measureInput(each.at("conversion_measure")),
      ...pick(each, { entity: "", calculation: "conversion_rate", constant_properties: null }),
      window: windowOf(each.at("window")),
    })),
    cumulative_type_params:
      entry.at("type").text === "cumulative"
        ? {
            window: windowOf(cumulative.at("window")),
            ...pick(cumulative, { grain_to_date: null, period_agg: "first" }),
            metric: null,
          }
        : null,
    metric_aggregation_params: null,
  };
}

function metricOf(site: Site, declared: Declared): Resource {
  const { entry } = declared;
  const inputs = ["numerator", "denominator", "metrics"].flatMap((key) => entry.at("type_params").at(key).items());
  return {
    ...resourceOf(site, "metric", declared),
    references: [
      ...measuresIn(entry).map((each) => named("measure", each)),
      ...inputs.map((each) => named("metric", each)),
    ],
    fields: (self) => ({
      ...{ description: descriptionOf(entry) ?? "", label: entry.at("label").text ?? self.declared },
      ...{ type: entry.need("type").toLowerCase(), type_params: typeParameters(self, entry) },
      ...{ filter: filterOf(entry.at("filter")), metadata: null, time_granularity: entry.at("time_granularity").text },
      ...{ meta: metaOf(self, entry), tags: tagsOf(self), group: groupOf(self), sources: [], refs: [], metrics: [] },
    }),
  };
}

/** For a measure with `create_metric`. */
function measuredMetric(site: Site, declared: Declared, model: Resource): Resource {
  const { entry } = declared;
  const name = entry.need("name");
  const inherited = [...model.config].filter(
    ([key, { value }]) => ["enabled", "meta", "group"].includes(key) && value !== null,
  );
  return {
    ...resourceOf(site, "metric", declared, inherited),
    references: [named("measure", entry)],
    fields: (self) => ({
      ...{
        description: descriptionOf(entry) ?? `Metric created from measure ${name}`,
        label: entry.at("label").text ?? name,
      },
      ...{ type: "simple", filter: null, metadata: null, time_granularity: null, meta: metaOf(self, entry), tags: [] },
      type_params: {
        ...typeParameters(self, entry),
        measure: measureInput(entry.at("name")),
        expr: entry.at("expr").text ?? name,
      },
      ...{ group: groupOf(self), sources: [], refs: [], metrics: [] },
    }),
  };
}

function semanticModelOf(site: Site, declared: Declared): Resource[] {
  const { entry } = declared;
  const resource = resourceOf(site, "semantic_model", declared);
  const elements = (key: string, more: (each: Entry) => Fields): Fields[] =>
    entry
      .at(key)
      .items()
      .map((each) => ({
        ...{
          name: each.need("name"),
          description: descriptionOf(each),
          label: each.at("label").text,
          expr: each.at("expr").text,
        },
        config: {
          meta: { ...fieldsIn(resource.config.get("meta")?.value), ...fieldsIn(each.at("config").at("meta").value) },
        },
        ...more(each),
      }));
  const fields = (self: Resource): Fields => {
    const [model] = self.links?.parents(self) ?? [];
    const { identifier: alias, schema: schema_name, database } = model?.location ?? {};
    return {
      ...{
        model: entry.need("model"),
        description: descriptionOf(entry),
        ...pick(entry, { label: null, primary_entity: null }),
      },
      node_relation: model && { alias, schema_name, database, relation_name: relationName(model) },
      defaults: optional(entry.at("defaults"), (each) => pick(each, { agg_time_dimension: null })),
      entities: elements("entities", (each) => ({ type: each.need("type").toLowerCase(), role: each.at("role").text })),
      measures: elements("measures", (each) => ({
        ...{
          agg: each.need("agg").toLowerCase(),
          create_metric: false,
          agg_time_dimension: each.at("agg_time_dimension").text,
        },
        agg_params: optional(each.at("agg_params"), (given) =>
          pick(given, { percentile: null, use_discrete_percentile: false, use_approximate_percentile: false }),
        ),
        non_additive_dimension: optional(each.at("non_additive_dimension"), (given) =>
          pick(given, { name: "", window_choice: "max", window_groupings: [] }),
        ),
      })),
      dimensions: elements("dimensions", (each) => ({
        ...{
          type: each.need("type").toLowerCase(),
          is_partition: each.at("is_partition").value ?? false,
          metadata: null,
        },
        type_params: optional(each.at("type_params"), (given) => ({
          time_granularity: given.at("time_granularity").text?.toLowerCase(),
          validity_params: optional(given.at("validity_params"), (valid) =>
            pick(valid, { is_start: false, is_end: false }),
          ),
        })),
      })),
      ...{ metadata: null, refs: referenceFields(self).refs, group: groupOf(self) },
    };
  };
  const measured = entry
    .at("measures")
    .items()
    .filter((each) => each.at("create_metric").value === true);
  return [
    { ...resource, references: referencesIn(site, resource, entry.at("model").items()), fields },
    ...measured.map((each) => measuredMetric(site, { ...declared, entry: each }, resource)),
  ];
}

function savedQueryOf(site: Site, declared: Declared): Resource {
  const { entry } = declared;
  const query = entry.at("query_params");
  const exportOf = (self: Resource, each: Entry): Fields => {
    const config = each.at("config");
    const setting = (key: string): string | undefined => config.at(key).text ?? textAt(self.config, key);
    return {
      ...{ name: each.need("name"), unrendered_config: fieldsIn(config.value) },
      config: {
        ...{ export_as: setting("export_as") ?? "table", schema_name: setting("schema") ?? site.profile.target.schema },
        ...{ alias: config.at("alias").text ?? each.need("name"), database: site.profile.database },
      },
    };
  };
  return {
    ...resourceOf(site, "saved_query", declared),
    references: query
      .at("metrics")
      .items()
      .map((each) => named("metric", each)),
    fields(self) {
      const { tags: _, ...config } = configFields(self);
      return {
        query_params: {
          ...pick(query, { metrics: [], group_by: [], order_by: [], limit: null }),
          where: filterOf(query.at("where")),
        },
        exports: entry
          .at("exports")
          .items()
          .map((each) => exportOf(self, each)),
        ...{ description: descriptionOf(entry), label: entry.at("label").text, metadata: null, config },
        ...{ group: groupOf(self), refs: [], tags: tagsOf(self).sort() },
      };
    },
  };
}

export const readConsumers = (site: Site, { declared }: Contents): Resource[] => [
  ...declared("exposures").map((each) => exposureOf(site, each)),
  ...declared("metrics").map((each) => metricOf(site, each)),
  ...declared("semantic_models").flatMap((each) => semanticModelOf(site, each)),
  ...declared("saved_queries").map((each) => savedQueryOf(site, each)),
];

/** By their unique ids. */
export const groupsOf = (contents: readonly Contents[]): Readonly<Record<string, Fields>> =>
  Object.fromEntries(
    contents
      .flatMap(({ declared }) => declared("groups"))
      .map(({ entry, owner, file }) => {
        const [name, meta] = [entry.need("name"), fieldsIn(entry.at("config").at("meta").value)];
        const unique_id = `group.${owner.name}.${name}`;
        const place = { package_name: owner.name, path: file.path, original_file_path: file.original };
        const about = { owner: ownerOf(entry), description: descriptionOf(entry), config: { meta } };
        return [unique_id, { name, resource_type: "group", unique_id, ...place, ...about }];
      }),
  );
