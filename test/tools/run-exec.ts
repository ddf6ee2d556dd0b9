// A process that runs one command as the gateway would, for a test to kill.
import { loadSettings } from "../../src/config/load.ts";
import { exec } from "../../src/tools/exec/exec.ts";

const [file, command, context] = process.argv.slice(2);
const settings = loadSettings(file, { env: {} });
const signal = new AbortController().signal;
await exec.run({ command }, { settings, agent: settings.defaultAgent, signal, ...JSON.parse(context) });
