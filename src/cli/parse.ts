/** Turns the command table into a commander program, and a command line into one command's typed values. */
import { CommanderError, Option, Command as Program } from "commander";
import manifest from "../../package.json" with { type: "json" };
import type { Argument } from "../core/model/tool.js";
import { dbtCommandsRefused, dbtUnlisted } from "./dbt-flags.js";
import { badArguments, type OptionSpec, type Values } from "./flags.js";
import type { Io } from "./io.js";
import { everyCommand } from "./shared-flags.js";
import { type CommandName, type CommandSpec, commands, families } from "./table.js";

export interface Invocation {
  readonly kind: "command";
  readonly name: CommandName;
  readonly args: Readonly<Record<string, unknown>>;
  readonly flags: Values<typeof everyCommand> & Readonly<Record<string, unknown>>;
  /** The words of the command line. */
  readonly typed: readonly string[];
  /** The flags that were given and that dbt has, by its names for them. */
  readonly dbtArgs: Readonly<Record<string, Argument>>;
  /** Those of them that only dbt has, as they are spelled. */
  readonly dbtOnly: readonly string[];
}

/** Help and the version are answered here. */
export type Parsed = Invocation | { readonly kind: "text"; readonly text: string };

const allTyped = (value: unknown): readonly string[] => (value === undefined ? [] : [value].flat().map(String));

function mapValues<T, U>(record: Readonly<Record<string, T>>, map: (value: T, index: number) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value], index) => [key, map(value, index)]));
}

/** The option, then its other spellings. */
function spellingsOf({ syntax, help, group = "Options", aliases = [], negatable }: OptionSpec): [Option, ...Option[]] {
  const option = new Option(syntax, help).helpGroup(`${group}:`).hideHelp(help === "" || help.startsWith(":"));
  const value = /<.*/.exec(syntax)?.[0] ?? "";
  const others = [
    ...aliases.map((alias) => `${alias} ${value}`),
    ...(negatable ? [`--no${option.long?.slice(1)}`] : []),
  ];
  return [option, ...others.map((other) => new Option(other.trim()).hideHelp())];
}

/** What dbt's variables say of an option, as if it were typed. `DBT_ENGINE_X` comes before `DBT_X`. */
function fromVariables({ dbt }: OptionSpec, option: Option, env: Io["env"]): readonly string[] {
  const name = dbt?.variables.flatMap((each) => [`DBT_ENGINE_${each}`, `DBT_${each}`]).find((each) => env[each]);
  const value = name && env[name];
  if (!value) return [];
  if (option.required) return [value];
  if (/^(1|t|true|y|yes|on)$/i.test(value.trim())) return ["true"];
  if (/^(0|f|false|n|no|off)$/i.test(value.trim())) return ["false"];
  throw badArguments(`${name} is "${value}".`, "Set it to true or false.");
}

interface Reading {
  readonly typed: readonly string[];
  readonly env: Io["env"];
  chosen(invocation: Invocation): void;
}

function define(command: Program, name: CommandName, { typed, env, chosen }: Reading): void {
  const spec: CommandSpec = commands[name];
  command.summary(spec.summary).description(`${spec.summary}.${spec.details ? ` ${spec.details}` : ""}`);
  if (spec.alias) command.alias(spec.alias);
  // Options take time to define, and those of the other commands are not read.
  if (!typed.some((word) => word === command.name() || word === spec.alias)) return;
  if (spec.examples) command.addHelpText("after", ["\nExamples:", ...spec.examples].join("\n  "));
  for (const { syntax, help } of Object.values(spec.args)) command.argument(syntax, help);

  const [dbtArgs, dbtOnly]: [Record<string, Argument>, string[]] = [{}, []];
  function add(each: OptionSpec): () => readonly string[] {
    const spellings = spellingsOf(each);
    const [first] = spellings;
    for (const option of spellings) {
      if (option.required) option.argParser<string[]>((value, earlier = []) => [...earlier, value]);
      command.addOption(option);
    }
    return () => {
      const keys = new Set(spellings.map((option) => option.attributeName()));
      const given = [...keys].flatMap((key) => allTyped(command.getOptionValue(key)));
      const values = given.length > 0 ? given : fromVariables(each, first, env);
      const last = values.at(-1);
      if (each.dbt && last !== undefined) {
        dbtArgs[each.dbt.name] = first.variadic ? values : first.required ? last : last === "true";
        if (each.dbt.isOwn) dbtOnly.push(first.long ?? "");
      }
      return values;
    };
  }
  const readers = mapValues({ ...spec.flags, ...everyCommand, ...dbtUnlisted } as CommandSpec["flags"], (flag) => {
    const options = flag.options.map(add);
    return () => flag.read(...options.map((values) => values()));
  });
  command.action(() =>
    chosen({
      ...{ kind: "command", name, typed, dbtArgs, dbtOnly },
      args: mapValues(spec.args, (argument, index) => argument.read(allTyped(command.processedArgs[index]))),
      flags: mapValues(readers, (read) => read()) as Invocation["flags"],
    }),
  );
}

function addCommands(program: Program, reading: Reading): void {
  for (const name of Object.keys(commands) as CommandName[]) {
    const [first = "", second] = name.split(" ");
    const top =
      program.commands.find((command) => command.name() === first) ??
      program.command(first).helpGroup(`${commands[name].section}:`);
    if (second) top.description(families[first] ?? "");
    define(second ? top.command(second) : top, name, reading);
  }
}

/** `error: unknown option '--x'\n(Did you mean --y?)` as one of our diagnostics. */
function refusal(error: CommanderError, argv: readonly string[]): Error {
  const [first = "", suggestion] = error.message.replace("error: ", "").split("\n(Did you mean ");
  const words = [2, 1].map((length) => argv.slice(0, length).join(" "));
  const lacking = words.find((name) => Object.hasOwn(dbtCommandsRefused, name));
  if (lacking)
    return badArguments(`ingot does not support dbt's ${lacking} command.`, dbtCommandsRefused[lacking] ?? "");
  const known = words.find((name) => Object.hasOwn(commands, name) || Object.hasOwn(families, name));
  const next = `See \`ingot ${known ? `${known} ` : ""}--help\`.`;
  const message = error.code === "commander.help" ? "a command is missing" : first;
  return badArguments(
    `${message.charAt(0).toUpperCase()}${message.slice(1)}${message.endsWith(".") ? "" : "."}`,
    suggestion ? `Did you mean ${suggestion.slice(0, -1)} ${next}` : next,
  );
}

/** Lets `ingot --project-dir x run` mean `ingot run --project-dir x`. */
function commandFirst(argv: readonly string[]): readonly string[] {
  if (!argv[0]?.startsWith("-")) return argv;
  const shared = Object.values({ ...everyCommand, ...dbtUnlisted }).flatMap((flag) =>
    flag.options.flatMap(spellingsOf),
  );
  let index = 0;
  for (;;) {
    const [name, inline] = (argv[index] ?? "").split("=", 2);
    const option = shared.find(({ short, long }) => name === short || name === long);
    if (!option) break;
    index += option.required && inline === undefined ? 2 : 1;
  }
  const end = index + (Object.hasOwn(families, argv[index] ?? "") ? 2 : 1);
  return index < argv.length ? [...argv.slice(index, end), ...argv.slice(0, index), ...argv.slice(end)] : argv;
}

/** Throws a usage error for anything that the table does not admit. `env` is given for a dbt project. */
export function parse(typed: readonly string[], columns = 100, env: Io["env"] = {}): Parsed {
  const argv = typed.length === 0 ? ["--help"] : commandFirst(typed);
  let text = "";
  let invocation: Invocation | undefined;
  const program = new Program("ingot")
    .description(`${manifest.description}.`)
    .version(manifest.version, "-V, --version", "print the version")
    .helpOption("-h, --help", "show this help")
    .helpCommand("help [command]", "Show the arguments and options of a command")
    .enablePositionalOptions()
    .exitOverride()
    .configureHelp({ subcommandTerm: (command) => [command.name(), ...command.aliases()].join(", ") })
    .configureOutput({
      writeOut: (chunk) => {
        text += chunk;
      },
      writeErr: () => {},
      getOutHelpWidth: () => columns,
    });
  addCommands(program, {
    ...{ typed, env },
    chosen(found) {
      invocation = found;
    },
  });
  try {
    program.parse(argv, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode !== 0) throw refusal(error, argv);
  }
  return invocation ?? { kind: "text", text };
}
