import type { Generator } from "./config.js";

/** What `--list-generators` prints. */
export const catalogue: Readonly<Record<Generator["type"], { readonly keys: string; readonly gives: string }>> = {
  sequential_id: { keys: "", gives: "BIGINT: 1, 2, 3 and so on" },
  uuid: { keys: "", gives: "Text: a version 4 UUID" },
  foreign_key: { keys: "dataset", gives: "An integer from 1 to the scaled row count of an earlier dataset" },
  constant: { keys: "value", gives: "That value" },
  one_of: { keys: "values", gives: "One of a list, each as likely" },
  weighted_choice: { keys: "values", gives: "Text: a key of the map, as often as its share of the weights" },
  uniform_int: { keys: "min, max", gives: "An integer from min up to, but not including, max" },
  uniform_float: { keys: "min, max", gives: "DOUBLE from min up to, but not including, max" },
  log_normal: { keys: "median, sigma, max", gives: "An integer, log-normal around the median, cut off at max" },
  geometric: { keys: "p, min", gives: "An integer: min (default 1) plus the failures before a success of chance p" },
  bool: { keys: "prob", gives: "BOOLEAN: true with chance prob" },
  date: { keys: "start, end", gives: "Text such as 2026-03-19, before end" },
  timestamp: { keys: "start, end", gives: "Text such as 2026-03-19T08:00:00, before end" },
  timestamp_offset: { keys: "base, offset_seconds", gives: "Text: an earlier column's time plus generated seconds" },
  optional: { keys: "prob, inner", gives: "The inner generator's value with chance prob, otherwise NULL" },
  json_object: { keys: "fields", gives: "Text: a JSON object of generated fields, in order, nulls kept" },
  linked_choice: { keys: "pool, field", gives: "A field of the tuple that the row drew from a linked pool" },
  string_pattern: {
    keys: "template",
    gives: "Text with {sequential_id}, {uuid}, {uniform_int:1-9} and {one_of:a,b} filled in",
  },
};
