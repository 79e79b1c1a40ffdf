// A browser, and pages for it to open. The benchmark uses them too.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const scratch = mkdtempSync(join(tmpdir(), "dunnage-pages-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

export const DESKTOP = { width: 1280, height: 900 };
export const PHONE = { width: 360, height: 740 };

export function launch() {
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
}

/**
 * Runs `$DUNNAGE` in a new home, and gives the address of the page that it wrote.
 * @param {Record<string, string>} files
 * @param {string[]} args
 */
export function pageOf(files, args) {
  const home = mkdtempSync(join(scratch, "home-"));
  mkdirSync(join(home, "workspace"));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(home, name), text);
  execFileSync(process.env.DUNNAGE ?? "dunnage", [...args, "--html", "page.html"], {
    cwd: home,
    env: { PATH: process.env.PATH, OPENCLAW_STATE_DIR: home },
    stdio: "pipe",
  });
  return pathToFileURL(join(home, "page.html")).href;
}

/** @param {number} sentences */
export function prose(sentences) {
  return "The garden has soil and seeds in rows. ".repeat(sentences);
}

/**
 * The page for a client's request of `count` items: one fifth each of tools and of sections of its
 * instructions, and the rest messages.
 * @param {number} count A multiple of 5.
 */
export function pageWithItems(count) {
  /** @template T @param {number} fifths @param {(n: number) => T} make */
  const some = (fifths, make) => Array.from({ length: (count * fifths) / 5 }, (_, n) => make(n));
  const parameters = { type: "object", properties: { bed: { type: "string" } } };
  const tools = some(1, (n) => ({
    type: "function",
    function: { name: `widget_${n}`, description: `Turns ${n}. ${prose(1 + (n % 9))}`, parameters },
  }));
  const sections = some(1, (n) => `## Topic ${n}\nOn bed ${n}. ${prose(2 + (n % 23))}\n`);
  const messages = some(3, (n) => ({
    role: (count * 3) / 5 - n === 1 || n % 2 === 0 ? "user" : "assistant",
    content: `Remark ${n}. ${prose(1 + (n % 13))}`,
  }));
  const system = { role: "system", content: sections.join("\n") };
  const request = { model: "small", tools, messages: [system, ...messages] };
  const files = {
    "config.yaml": "models: {aliases: {small: {model: openai/gpt-4o, contextWindow: 32768}}}",
    "request.json": JSON.stringify(request),
  };
  return pageOf(files, ["debug", "context", "--request", "request.json"]);
}
