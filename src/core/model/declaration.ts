import type { Span } from "../diagnostic.js";
import type { UnitTest } from "./assertions.js";
import type { SqlFunction } from "./project.js";

/** `settings` is the YAML between the `---` lines that stand before a declaration. Names have no folder yet. */
export type Declaration = { readonly settings?: Span | undefined } & (
  | ({ readonly kind: "function" } & SqlFunction)
  | { readonly kind: "check"; readonly name: string; readonly span: Span; readonly sql: Span }
  | ({ readonly kind: "test"; readonly sql: Span } & Pick<UnitTest, "name" | "span" | "mocks" | "expected">)
  | { readonly kind: "extern"; readonly name: string; readonly span: Span }
);

/** What a `.sql` file holds. "other" is SQL that is no query, such as a DDL script, or nothing but comments. */
export type SqlContent =
  | { readonly kind: "query" | "other" }
  | { readonly kind: "declarations"; readonly declarations: readonly Declaration[] };
