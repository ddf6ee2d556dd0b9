export const TOOL_GROUPS: Record<string, readonly string[]> = {
  "group:fs": ["read", "ls", "write", "edit", "glob", "grep"],
  "group:runtime": ["exec"],
  "group:web": ["web_fetch"],
  "group:sessions": [
    "sessions_spawn",
    "subagents",
    "sessions_list",
    "sessions_history",
    "delegate",
    "delegate_many",
    "list_capabilities",
    "compose_subagent",
  ],
};

export const BUILT_IN_TOOLS: readonly string[] = [
  ...Object.values(TOOL_GROUPS).flat(),
  "report",
  "use_skill",
  "memory_search",
  "memory_save",
];
