// How long the inspector's page takes to open with 1,000 items, as a ratio to 5.
//
//   DUNNAGE=target/release/dunnage node bench/inspector.js

import { resolve } from "node:path";
import { DESKTOP, launch, pageWithItems } from "../crates/dunnage/tests/browser/support.js";

const ROUNDS = 21;

process.env.DUNNAGE = resolve(process.env.DUNNAGE ?? "target/release/dunnage");
const browser = await launch();

/**
 * Milliseconds from the start of navigation to the frame after the treemap, which is drawn last.
 * @param {string} address
 * @returns {Promise<number>}
 */
async function timeToOpen(address) {
  const page = await browser.newPage({ viewport: DESKTOP });
  await page.addInitScript(() => {
    const watch = () =>
      document.querySelector(".tile") ? performance.mark("drawn") : requestAnimationFrame(watch);
    watch();
  });
  await page.goto(address);
  const drawn = await page.waitForFunction(
    () => performance.getEntriesByName("drawn")[0]?.startTime,
  );
  const time = await drawn.jsonValue();
  await page.close();
  return time ?? NaN;
}

const sizes = [5, 1000].map((items) => ({
  items,
  address: pageWithItems(items),
  times: /** @type {number[]} */ ([]),
}));
for (let round = 0; round < ROUNDS; round += 1) {
  for (const { address, times } of sizes) times.push(await timeToOpen(address));
}
await browser.close();

const medians = sizes.map(({ times }) => times.sort((a, b) => a - b)[ROUNDS >> 1] ?? NaN);
sizes.forEach(({ items }, at) => console.log(`${items} items: ${medians[at]?.toFixed(0)} ms`));
console.log(`ratio: ${((medians[1] ?? NaN) / (medians[0] ?? NaN)).toFixed(2)}`);
