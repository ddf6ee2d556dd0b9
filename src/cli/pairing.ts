import type { Command } from "commander";
import { brief, duration } from "../base/text.ts";
import type { ResultOf } from "../client/client.ts";
import { print } from "./config-file.ts";
import { type RemoteOptions, remoteCommand, withGateway } from "./remote.ts";

type Person = ResultOf<"pairing.approve">["person"];

/** A stranger chose the name, so it comes last and in quotes. */
const describe = ({ id, name, username }: Person): string =>
  `${id}${username ? ` @${brief(username, 40)}` : ""} ${JSON.stringify(brief(name, 80))}`;

export function pairingCommands(program: Command): void {
  const pairing = program.command("pairing").description("let in people who have written to a chat channel");

  remoteCommand(pairing, "list", "show who is waiting with a code, and who is paired").action(
    (options: RemoteOptions) =>
      withGateway(options, async ({ client }) => {
        const result = await client.request("pairing.list", {});
        const lines = result.people.map((person) =>
          person.pending
            ? `${person.pending.code}  ${describe(person)}, for another ${duration(person.pending.expiresAt - Date.now())}`
            : `paired    ${describe(person)}`,
        );
        print(options, result, lines.length > 0 ? lines : ["Nobody is waiting, and nobody is paired."]);
      }),
  );

  remoteCommand(pairing, "approve <code>", "let in the person who was given this code").action(
    (code: string, options: RemoteOptions) =>
      withGateway(options, async ({ client }) => {
        const result = await client.request("pairing.approve", { code });
        print(options, result, [`Paired ${describe(result.person)}.`]);
      }),
  );

  remoteCommand(pairing, "revoke <id>", "make a paired person a stranger again").action(
    (id: string, options: RemoteOptions) =>
      withGateway(options, async ({ client }) => {
        const result = await client.request("pairing.revoke", { id });
        print(options, result, [`Unpaired ${describe(result.person)}.`]);
      }),
  );
}
