// The inspector's page in Chromium. `real_chromium.rs` runs this, with a gateway at $GATEWAY.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { DESKTOP, PHONE, launch, pageOf, pageWithItems, prose } from "./support.js";

const browser = await launch();
after(() => browser.close());

/** Opens a page, which must raise no error and load nothing else. */
async function open(t, address, options = {}) {
  const page = await browser.newPage({ viewport: DESKTOP, ...options });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (sent) => sent.isNavigationRequest() || problems.push(sent.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(address);
  await page.waitForSelector(".tile");
  return page;
}

async function verdict(page, query) {
  await page.fill("input", query);
  return page.textContent(".verdict");
}

const topic = (n) =>
  `## Topic ${n}\n${prose(30)}\n\nNever mix **batch\n${n}**.\n\nBed ${n} is dry.\n`;
const aliases = pageOf(
  {
    "config.yaml": `models:
      aliases:
        small: {model: openai/gpt-4o, contextWindow: 2048}
        large: {model: openai/gpt-4o}
        bare: {model: openai/gpt-4o, contextProfile: {workspaceFiles: [USER.md], tools: false}}`,
    "workspace/AGENTS.md": Array.from({ length: 12 }, (_, n) => topic(n)).join("\n"),
    "workspace/USER.md": "The owner drinks tea.",
  },
  ["analyze-prompt-size", "--all-models"],
);
const thousand = pageWithItems(1000);

test("search says whether the very words were sent, and to whom", async (t) => {
  const page = await open(t, aliases);
  assert.equal(await verdict(page, "never mix batch 11"), "Sent to small.");
  assert.equal(await verdict(page, "Bed 11 is dry"), "Not sent to small.");
  assert.match(await page.textContent(".results"), /get it: large\..*to fit the window/s);
  assert.match(await verdict(page, "no such (words"), /^Not in anything/);

  await page.click(".aliases button:has-text('bare')");
  assert.equal(await verdict(page, "never mix batch 11"), "Not sent to bare.");
  assert.match(await page.textContent(".hit"), /not in contextProfile.workspaceFiles/);
});

test("the bars are drawn to scale", async (t) => {
  const page = await open(t, aliases);
  const figures = await page.locator(".bars .figure").allTextContents();
  const [before, sent] = figures.map((figure) => Number(figure.replace(",", "")));
  const [wide, narrow] = await page.$$eval(".bars .stack", (all) =>
    all.map((bar) => bar.clientWidth),
  );
  assert.ok(Math.abs(narrow / wide - sent / before) < 0.01);
});

test("a section's tile opens its decision, with the text before and as sent", async (t) => {
  const page = await open(t, aliases);
  await page.click(".tile[title^='Topic 11:']");
  const [before, sent] = await page.locator("details:has(> summary:focus) pre").allTextContents();
  assert.equal(before, topic(11));
  assert.match(sent, /Never mix/);
  assert.doesNotMatch(sent, /is dry/);
});

test("markup in names and text stays text", async (t) => {
  const markup = `</script><img src=x onerror="alert(1)"><!--`;
  const files = {
    "config.yaml": `models: {aliases: {"<img src=x>": {model: openai/gpt-4o}}}`,
    "workspace/SOUL.md": `# \`${markup}\`\n${markup}\n\n# Other\n${prose(3)}`,
  };
  const page = await open(t, pageOf(files, ["debug", "context", "--message", markup]));
  await page.fill("input", markup);
  await page.click(".hit");
  assert.equal(await page.textContent("summary:focus .name"), markup);
  assert.ok((await page.textContent("details:has(> summary:focus) pre")).includes(`\n${markup}\n`));
  assert.equal(await page.locator("img").count(), 0);
});

test("the keyboard reaches any of a thousand items", async (t) => {
  const page = await open(t, thousand);
  await page.keyboard.press("/");
  await page.keyboard.type("Remark 431.");
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  assert.equal(await page.textContent("summary:focus .name"), "m432 assistant");
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  assert.match(await page.textContent("details:has(> summary:focus) pre"), /^Remark 432\./);
});

test("nothing is wider than a phone, and the tiles stay in their map", async (t) => {
  for (const address of [pageWithItems(5), thousand, aliases]) {
    const page = await open(t, address, { viewport: PHONE });
    await page.click("summary");
    const spills = (all) => all.map((element) => element.scrollWidth > element.clientWidth + 2);
    assert.deepEqual(await page.$$eval("html, .treemap", spills), [false, false]);
  }
});

test("the page follows the system into dark mode", async (t) => {
  const background = async (colorScheme) => {
    const page = await open(t, aliases, { colorScheme });
    const colour = await page.$eval("html", (root) => getComputedStyle(root).backgroundColor);
    return Number(colour.match(/\d+/)[0]);
  };
  assert.ok((await background("light")) > 200 && (await background("dark")) < 50);
});

test("the gateway's page shows a conversation, and leads to each of its requests", async (t) => {
  const httpCredentials = { username: "", password: "key-mine" };
  const page = await open(t, `${process.env.GATEWAY}/sign-in`, { httpCredentials });
  assert.equal(await page.locator(".turn").count(), 14);
  const [clock, overflow] = await page.locator(".breaks li").allTextContents();
  assert.match(clock, /Request 4.*System prompt changed.*It is noon.*It is one/s);
  assert.match(overflow, /m1 user was taken out.*A new epoch began: the conversation outgrew/);

  await page.click(".turn >> nth=0");
  await page.waitForURL(/report=/);
  assert.equal(await verdict(page, "It is noon"), "Sent to small.");
});
