// Node runs this before Gemini, from among the gate's files. Gemini has no flag for either thing that it does.
// If it has no effect, no hook stamps any call, and the admin policy denies them all.

const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const path = require("node:path");

// A wrapper such as npx must pass the variable on, but the commands that Gemini runs must not get it.
if (/^gemini(\.js)?$/.test(path.basename(process.argv[1] ?? ""))) {
  delete process.env.NODE_OPTIONS;
  vouchForSettings();
  addExtension();
  syncBuiltinESMExports();
}

/** Gemini takes system settings only from a path that root owns, and a sandbox has no root. Ours are read-only. */
function vouchForSettings() {
  const isOnOurPath = (file) => path.dirname(file) === __dirname || `${__dirname}/`.startsWith(path.join(file, "/"));
  const { statSync } = fs;
  fs.statSync = (file, options) => {
    const stats = statSync(file, options);
    if (typeof file === "string" && !options && isOnOurPath(file)) {
      Object.assign(stats, { uid: 0, mode: stats.mode & ~0o022 });
    }
    return stats;
  };
}

/** Only an extension's hooks run in an untrusted folder. This lists ours with the user's, for this process alone. */
function addExtension() {
  const extensions = path.join(process.env.HOME, ".gemini", "extensions");
  fs.mkdirSync(extensions, { recursive: true });
  const { readdir } = fs.promises;
  fs.promises.readdir = async (directory, options) => {
    const names = await readdir(directory, options);
    // The last hook has the last word on a call's arguments.
    return directory === extensions && !options ? [...names, path.relative(extensions, __dirname)] : names;
  };
}
