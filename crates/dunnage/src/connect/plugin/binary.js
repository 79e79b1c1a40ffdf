// The dunnage binary, and what it has left for the plugin to read.

import { spawn, spawnSync } from "node:child_process";
import { closeSync, openSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

/** @import { Socket } from "node:net" */
/** @import { Model } from "./types.js" */

/** Written by `dunnage connect openclaw`. */
function installed() {
  /** @type {{ binary: string, home: string }} */
  const { binary, home } = JSON.parse(
    readFileSync(new URL("installed.json", import.meta.url), "utf8"),
  );
  return { binary, data: join(home, "dunnage"), env: { ...process.env, OPENCLAW_STATE_DIR: home } };
}

/**
 * Runs a command on this terminal.
 * @param {string[]} args
 * @returns {number} its exit code
 */
export function run(args) {
  const { binary, env } = installed();
  const { status, error } = spawnSync(binary, args, { env, stdio: "inherit" });
  if (error) throw error;
  return status ?? 1;
}

/**
 * Starts a gateway that ends when this process does, however that happens.
 * @returns {Promise<void>} once it listens
 */
export function serve() {
  const { binary, data, env } = installed();
  const logFile = join(data, "gateway.log");
  const log = openSync(logFile, "w", 0o600);
  const child = spawn(binary, ["serve", "--until-input-ends"], {
    env,
    stdio: ["pipe", "pipe", log],
  });
  closeSync(log);
  return new Promise((resolve, reject) => {
    child.on("error", reject);
    child.once("exit", (code, signal) => {
      const said = statSync(logFile, { throwIfNoEntry: false }) && readFileSync(logFile, "utf8");
      reject(new Error(said?.trim() || `${binary} ended with ${signal ?? code}`));
    });
    child.stdout?.once("data", () => {
      child.removeAllListeners("exit").unref();
      for (const pipe of [child.stdin, child.stdout]) /** @type {Socket} */ (pipe).unref();
      resolve();
    });
  });
}

/**
 * Whether a model may have a profile, for when the gateway cannot say. Its last word on that
 * holds only until the config is edited.
 * @param {Model} model
 * @returns {boolean}
 */
export function mayBeRestricted({ provider, model }) {
  try {
    const note = join(installed().data, "restricted.json");
    /** @type {{ models: string[], files: string[] }} */
    const { models, files } = JSON.parse(readFileSync(note, "utf8"));
    /** @param {string} file */
    const edited = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const isStale = files.some((file) => edited(file) > edited(note));
    return isStale || models.includes(`${provider}/${model}`.toLowerCase());
  } catch {
    return true;
  }
}
