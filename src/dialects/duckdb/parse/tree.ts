/** What `json_serialize_sql` gives, as far as the adapter reads it. It changes between versions of DuckDB. */

interface Named {
  readonly qualified_name: { readonly path: readonly string[] };
}

export interface RawOrder {
  readonly type: string;
  readonly null_order: string;
  readonly expression: RawExpr;
}

interface Called extends Named {
  readonly function_name: string;
  readonly arguments: readonly { readonly name?: string; readonly expression: RawExpr }[];
  readonly distinct: boolean;
}

interface Expression<Class extends string> {
  readonly class: Class;
  readonly type: string;
  readonly alias: string;
}

export interface RawFunction extends Expression<"FUNCTION">, Called {
  readonly order_bys: { readonly orders: readonly RawOrder[] };
  readonly filter: RawExpr | null;
  readonly export_state: boolean;
}

export interface RawWindow extends Expression<"WINDOW">, Called {
  readonly partitions: readonly RawExpr[];
  readonly orders: readonly RawOrder[];
  readonly arg_orders: readonly RawOrder[];
  readonly start: string;
  readonly end: string;
  readonly start_expr: RawExpr | null;
  readonly end_expr: RawExpr | null;
  readonly filter_expr: RawExpr | null;
  readonly ignore_nulls: boolean;
  readonly exclude_clause: string;
}

export interface RawColumnName {
  readonly table?: string;
  readonly column: string;
}

export interface RawStar extends Expression<"STAR"> {
  readonly relation_name: string;
  readonly exclude_list: readonly string[];
  readonly qualified_exclude_list: readonly RawColumnName[];
  readonly replace_list: readonly { readonly key: string; readonly value: RawExpr }[];
  readonly rename_list: readonly { readonly key: RawColumnName; readonly value: string }[];
  readonly columns: boolean;
  readonly expr: RawExpr | null;
}

export interface RawLambda extends Expression<"LAMBDA"> {
  readonly lhs: RawExpr;
  readonly expr: RawExpr;
  readonly syntax_type: string;
}

export interface RawOperator extends Expression<"OPERATOR"> {
  readonly children: readonly RawExpr[];
}

export interface RawConstant extends Expression<"CONSTANT"> {
  readonly literal: { readonly kind: string; readonly text?: string };
}

export interface RawSubquery extends Expression<"SUBQUERY"> {
  readonly subquery_type: string;
  readonly subquery: { readonly node: RawQuery };
  readonly child: RawExpr | null;
  readonly comparison_type: string;
}

export type RawExpr =
  | RawFunction
  | RawWindow
  | RawStar
  | RawLambda
  | RawOperator
  | RawConstant
  | RawSubquery
  | (Expression<"COLUMN_REF"> & { readonly column_names: readonly string[] })
  | (Expression<"POSITIONAL_REFERENCE"> & { readonly index: number })
  | (Expression<"CAST"> & { readonly child: RawExpr; readonly try_cast: boolean; readonly type_expr: RawExpr })
  | (Expression<"TYPE"> & Named & { readonly type_name: string; readonly children: readonly RawExpr[] })
  | (Expression<"COMPARISON"> & { readonly left: RawExpr; readonly right: RawExpr })
  | (Expression<"BETWEEN"> & { readonly input: RawExpr; readonly lower: RawExpr; readonly upper: RawExpr })
  | (Expression<"CONJUNCTION"> & { readonly children: readonly RawExpr[] })
  | (Expression<"CASE"> & {
      readonly case_checks: readonly { readonly when_expr: RawExpr; readonly then_expr: RawExpr }[];
      readonly else_expr: RawExpr;
    })
  | Expression<"COLLATE" | "PARAMETER">;

interface TableRef<Type extends string> {
  readonly type: Type;
  readonly alias: string;
  readonly column_name_alias?: readonly string[];
  readonly sample: object | null;
}

export interface RawTable extends TableRef<"BASE_TABLE">, Named {
  readonly at_clause?: object | null;
}

export interface RawJoin extends TableRef<"JOIN"> {
  readonly left: RawFrom;
  readonly right: RawFrom;
  readonly condition: RawExpr | null;
  readonly join_type: string;
  readonly ref_type: string;
  readonly using_columns: readonly string[];
}

export interface RawTableFunction extends TableRef<"TABLE_FUNCTION"> {
  readonly function: RawFunction;
  readonly with_ordinality: string;
}

export interface RawPivotEntry {
  readonly values: readonly { readonly value?: unknown }[];
  readonly star_expr: RawExpr | null;
  readonly alias: string;
}

export interface RawPivot extends TableRef<"PIVOT"> {
  readonly source: RawFrom;
  readonly aggregates: readonly RawExpr[];
  readonly unpivot_names: readonly string[];
  readonly pivots: readonly {
    readonly pivot_expressions: readonly RawExpr[];
    readonly unpivot_names: readonly string[];
    readonly entries: readonly RawPivotEntry[];
  }[];
  readonly groups: readonly string[];
  readonly include_nulls: boolean;
}

export type RawFrom =
  | RawTable
  | RawJoin
  | RawTableFunction
  | RawPivot
  | (TableRef<"SUBQUERY"> & { readonly subquery: { readonly node: RawQuery } })
  | (TableRef<"EXPRESSION_LIST"> & { readonly values: readonly (readonly RawExpr[])[] })
  | TableRef<"EMPTY" | "SHOW_REF">;

export type RawModifier =
  | { readonly type: "DISTINCT_MODIFIER"; readonly distinct_on_targets: readonly RawExpr[] }
  | { readonly type: "ORDER_MODIFIER"; readonly orders: readonly RawOrder[] }
  | {
      readonly type: "LIMIT_MODIFIER";
      readonly limit: RawExpr | null;
      readonly offset: RawExpr | null;
      readonly limit_type: string;
    };

export interface RawCte {
  readonly key: string;
  readonly value: { readonly aliases: readonly string[]; readonly materialized: string; readonly query_node: RawQuery };
}

interface QueryNode<Type extends string> {
  readonly type: Type;
  readonly modifiers: readonly RawModifier[];
  readonly cte_map: { readonly map: readonly RawCte[] };
}

export interface RawSelect extends QueryNode<"SELECT_NODE"> {
  readonly select_list: readonly RawExpr[];
  readonly from_table: RawFrom;
  readonly where_clause: RawExpr | null;
  readonly group_expressions: readonly RawExpr[];
  readonly group_sets: readonly (readonly number[])[];
  readonly aggregate_handling: string;
  readonly having: RawExpr | null;
  readonly qualify: RawExpr | null;
  readonly sample: object | null;
}

export type RawQuery =
  | RawSelect
  | (QueryNode<"SET_OPERATION_NODE"> & {
      readonly setop_type: string;
      readonly setop_all: boolean;
      readonly children: readonly RawQuery[];
    })
  | (QueryNode<"RECURSIVE_CTE_NODE"> & {
      readonly cte_name: string;
      readonly union_all: boolean;
      readonly left: RawQuery;
      readonly right: RawQuery;
      readonly aliases: readonly string[];
      readonly key_targets: readonly RawExpr[];
    });

export type RawResult =
  | { readonly error: false; readonly statements: readonly { readonly node: RawQuery }[] }
  | {
      readonly error: true;
      readonly error_type: string;
      readonly error_message: string;
      /** `[byte,length]`. */
      readonly location?: string;
    };

/** The objects and arrays directly inside a node of any kind. */
export const partsOf = (node: object): object[] =>
  Object.values(node).filter((value): value is object => typeof value === "object" && value !== null);

/** The expressions in a node, itself included. */
export const expressionsIn = (node: object): RawExpr[] => [
  ...("class" in node ? [node as RawExpr] : []),
  ...partsOf(node).flatMap(expressionsIn),
];
