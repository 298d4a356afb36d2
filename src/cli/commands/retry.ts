import { previousRun } from "../../engine/commands/dbt/project.js";
import type { Command } from "../command.js";
import { badArguments, type OptionSpec } from "../flags.js";
import { everyCommand } from "../shared-flags.js";
import { type CommandName, type CommandSpec, commands } from "../table.js";

const retriable = ["build", "run", "seed", "snapshot", "test", "compile", "run-operation", "docs generate"] as const;

/** These say where things are and how they are shown, which is for this command to say. */
const notRepeated = ["project_dir", "profiles_dir", "target_path", "warn_error", "quiet", "show", "write_json"];

/** The words that give an option its recorded value. */
function wordsFor({ syntax, dbt, negatable }: OptionSpec, args: Readonly<Record<string, unknown>>): string[] {
  const value = dbt && !notRepeated.includes(dbt.name) ? args[dbt.name] : undefined;
  const flag = /--[\w-]+/.exec(syntax)?.[0];
  if (value === undefined || value === null || flag === undefined) return [];
  if (value === false) return negatable ? [`--no${flag.slice(1)}`] : [];
  if (value === true) return [flag];
  return [value].flat().map((each) => `${flag}=${typeof each === "object" ? JSON.stringify(each) : each}`);
}

/** The variables that were not hidden. A credential is in no artifact, so it must be given again. */
function varsOf(recorded: unknown, given: readonly string[]): string[] {
  const entries = Object.entries(recorded ?? {});
  const isHidden = (value: unknown): boolean => JSON.stringify(value).includes("***");
  const [lost] = entries.find(([name, value]) => isHidden(value) && !given.some((text) => text.includes(name))) ?? [];
  if (lost) throw badArguments(`The last run's variable ${lost} was not recorded.`, "Give it again with --vars.");
  const kept = entries.filter(([, value]) => !isHidden(value));
  return kept.length > 0 ? [`--vars=${JSON.stringify(Object.fromEntries(kept))}`] : [];
}

/** The command line without the word `retry`, and without `--state`, which there names the run to repeat. */
const ownWords = (typed: readonly string[]): string[] =>
  typed.filter(
    (word, at) => at !== typed.indexOf("retry") && !/^--state(=|$)/.test(word) && typed[at - 1] !== "--state",
  );

export const command: Command<"retry"> = async ({ flags, options, delegate }) => {
  const { args, unfinished } = await previousRun(options);
  const name: CommandName | undefined = retriable.find((each) => each.split(" ").at(-1) === args.which);
  if (name === undefined)
    throw badArguments(`The last command was ${args.which}, which cannot be retried.`, "Run it again yourself.");
  if (unfinished?.length === 0) return { json: { models: [] }, text: "Nothing failed in the last run." };
  if (JSON.stringify(args.args ?? {}).includes("***"))
    throw badArguments("The last run's --args held a credential, which was not recorded.", "Run it again yourself.");
  const spec: CommandSpec = commands[name];
  const recorded = Object.values({ ...spec.flags, ...everyCommand }).flatMap((flag) =>
    flag.options.flatMap((option) => wordsFor(option, args)),
  );
  const words = [...name.split(" "), ...(name === "run-operation" ? [String(args.macro)] : []), ...recorded];
  return delegate(
    [...words, ...varsOf(args.vars, flags.vars), ...ownWords(options.invocation?.typed ?? [])],
    unfinished,
  );
};
