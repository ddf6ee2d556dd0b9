import { existsSync } from "node:fs";
import type { Command } from "commander";
import { Refusal } from "../base/errors.ts";
import { writeText } from "../config/files.ts";
import { configPath, STARTER_CONFIG } from "../config/locate.ts";
import type { Provider, Settings } from "../config/settings.ts";
import { addProfile, ask, providerNamed } from "./auth-add.ts";
import { type FileOptions, fileCommand, load, print, setValue, type ToolNamesOf } from "./config-file.ts";

interface InitOptions extends FileOptions {
  provider?: string;
  model?: string;
  replace?: boolean;
}

export function initCommands(program: Command, toolNamesOf?: ToolNamesOf): void {
  fileCommand(program, "init", "connect a model: choose a provider and store its key")
    .option("--provider <id>", "needed without a terminal, where the key is read from standard input")
    .option("--model <id>", "one of the provider's models (default: its mid-priced one)")
    .option("--replace", "overwrite the provider's default profile")
    .action(async (options: InitOptions) => {
      const { file } = configPath(options.config);
      if (!existsSync(file)) writeText(file, STARTER_CONFIG);
      const before = await load(file, toolNamesOf);
      const provider = providerNamed(before, options.provider ?? (await chooseProvider(before)));
      const wanted = options.model ?? (provider.models.length > 0 ? undefined : await nameModel(provider));
      const profile = await addProfile(before.sharedAuth, provider, {
        ...options,
        optional: !provider.needsCredential,
      });

      // A model that the config names stays, unless another is asked for. So does `auto`, if it takes this provider.
      let settings = await load(file, toolNamesOf);
      const { model: chain, modelReason: isAuto } = settings.defaultAgent;
      if (wanted !== undefined || (isAuto && !chain[0].startsWith(`${provider.id}/`))) {
        const hasFallbacks = typeof settings.config.agents.defaults.model === "object";
        const path = ["agents", "defaults", "model", ...(hasFallbacks ? ["primary"] : [])];
        settings = await setValue(file, path, `${provider.id}/${wanted ?? provider.models[0]?.id}`, toolNamesOf);
      }
      const [model] = settings.defaultAgent.model;
      print(options, { file, profile, model }, [
        ...(profile ? [`Added ${profile} to ${settings.sharedAuth.path}.`] : []),
        `With ${file}, the agent ${settings.defaultAgent.id} uses ${model}.`,
        `Try it: ramify run${options.config ? ` --config ${JSON.stringify(file)}` : ""} "survey this folder"`,
      ]);
    });
}

async function chooseProvider({ providers }: Settings): Promise<string> {
  if (!process.stdin.isTTY)
    throw new Refusal("Without a terminal, pass --provider and pipe the key to standard input.");
  const options = [...providers.values()]
    .filter(({ api }) => api !== "demo")
    .map(({ id, models }) => ({ value: id, hint: models[0]?.id }));
  return ask(({ select }) => select({ message: "Provider", options, output: process.stderr }));
}

async function nameModel({ id }: Provider): Promise<string> {
  if (!process.stdin.isTTY) throw new Refusal(`${id} has no default model. Name one with --model.`);
  return ask(({ text }) => text({ message: `Which of ${id}'s models?`, output: process.stderr }));
}
