// OpenCode has a second plugin loader, which ignores OPENCODE_DISABLE_PROJECT_CONFIG and imports the working
// directory's plugins. It takes them one by one and ours first, so an import that never ends keeps it from the rest.
await new Promise(() => {});
