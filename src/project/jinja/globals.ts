/** The names that every template has. */

import { longestSequence } from "./iterator.js";
import { changing } from "./journal.js";
import { dictOf, fromKeys } from "./methods.js";
import {
  type Callable,
  fn,
  HostObject,
  hostObject,
  numberArgument,
  own,
  repr,
  TemplateFault,
  type Value,
} from "./values.js";

/** Thrown by `return(x)`, and caught where the macro was called. Not an Error: a stack trace would only cost time. */
export class Returned {
  readonly value: Value;

  constructor(value: Value) {
    this.value = value;
  }
}

const range: Callable = (args) => {
  const [start = 0, stop = 0, step = 1] = (args.length === 1 ? [0n, ...args] : args).map((each) =>
    numberArgument(each),
  );
  const length = Math.max(0, Math.ceil((stop - start) / step));
  if (!(length <= longestSequence))
    throw new TemplateFault(`A range may have at most ${longestSequence} items.`, "Make it shorter.");
  return Array.from({ length }, (_, at) => BigInt(start + at * step));
};

const namespace: Callable = (args, keywords) => {
  const held = dictOf(args, keywords);
  return new HostObject({
    type: "namespace",
    attribute: (name) => held.get(name),
    text: () => `<Namespace ${repr(held)}>`,
    assign: (name, value) => changing(held).set(name, value),
  });
};

const cycler: Callable = (items) => {
  let at = 0;
  const next = (): Value => items[at++ % items.length] ?? null;
  const reset = (): Value => {
    at = 0;
    return null;
  };
  return new HostObject({
    type: "cycler",
    attribute: (name) => (name === "current" ? items[at % items.length] : own({ next, reset }, name)),
  });
};

export const globals: Readonly<Record<string, Value>> = {
  range,
  namespace,
  cycler,
  dict: hostObject("class", { fromkeys: fromKeys }, { call: dictOf }),
  joiner: fn(["sep"], (separator = ", ") => {
    let calls = 0;
    return () => (calls++ === 0 ? "" : separator);
  }),
  return: fn(["data"], (value = null) => {
    throw new Returned(value);
  }),
};
