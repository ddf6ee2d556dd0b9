import { edit } from "./files/edit.ts";
import { ls } from "./files/ls.ts";
import { read } from "./files/read.ts";
import { write } from "./files/write.ts";
import type { Tool } from "./tool.ts";
import { useSkill } from "./use-skill.ts";

export const builtInTools: readonly Tool[] = [read, ls, write, edit, useSkill];
