/** Holds the arguments of a project's functions to the types that their parameters declare. */
import type { Diagnostic, Span } from "../diagnostic.js";
import type { PassedArgument } from "../syntax/expand.js";
import { canHoldTime, isNumeric, type SqlType, typeText } from "../types.js";

const isText = ({ kind }: SqlType): boolean => kind === "VARCHAR" || kind === "JSON" || kind === "UUID";

/** Only the family counts, since calls are inlined and no argument is converted. */
const families: Readonly<Record<string, (type: SqlType) => boolean>> = {
  integer: isNumeric,
  bigint: isNumeric,
  numeric: isNumeric,
  decimal: isNumeric,
  double: isNumeric,
  text: isText,
  boolean: ({ kind }) => kind === "BOOLEAN",
  // Sources often keep their dates as text.
  date: canHoldTime,
  timestamp: canHoldTime,
  interval: ({ kind }) => kind === "INTERVAL" || kind === "VARCHAR",
  struct: ({ kind }) => kind === "STRUCT",
};

export interface ArgumentTypes {
  /** Called for every expression, the outermost last. */
  note(span: Span, type: SqlType): void;
  mistakes(): Diagnostic[];
}

export function watchArguments(passed: readonly PassedArgument[]): ArgumentTypes {
  const byStart = new Map<number, PassedArgument[]>();
  for (const each of passed) byStart.set(each.span.start, [...(byStart.get(each.span.start) ?? []), each]);
  const found = new Map<PassedArgument, SqlType>();
  return {
    note({ file, start, end }, type) {
      for (const each of byStart.get(start) ?? [])
        if (each.span.file === file && each.span.end === end) found.set(each, type);
    },
    mistakes: () =>
      [...found].flatMap(([{ callee, param, span }, type]) => {
        const [sort = "", family = ""] = (param.type ?? "")
          .toLowerCase()
          .split(/[<>]/)
          .map((part) => part.trim());
        const admits = sort.endsWith("expr") && Object.hasOwn(families, family) ? families[family] : undefined;
        if (!admits || admits(type) || type.kind === "NULL" || type.kind === "OTHER") return [];
        return {
          code: "argument-type",
          message: `${callee.name} takes ${param.type} for ${param.name}, and is given ${typeText(type)}.`,
          help: "Cast the argument, or pass another.",
          span,
        };
      }),
  };
}
