// Uses a page of patterns.f in headless Chromium: node drive.mjs PAGE.html [SCREENSHOT.png]

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [file, screenshot] = process.argv.slice(2);
const folders = [...process.env.PATH.split(delimiter), "/Applications/Chromium.app/Contents/MacOS"];
const executablePath = ["chromium", "chromium-browser", "google-chrome", "Chromium"]
  .flatMap((name) => folders.map((folder) => join(folder, name)))
  .find(existsSync);
assert(executablePath, "Chromium is not on PATH; ./test.sh installs it");

const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const page = await browser.newPage({ viewport: { width: 1400, height: 800 }, offline: true });
const url = pathToFileURL(file).href;
const faults = [];
page.on("pageerror", (error) => faults.push(error));
page.on("request", (request) => request.url() === url || faults.push(request.url()));
await page.goto(url);

const text = (selector) => page.locator(selector).textContent();
const pixels = () => page.evaluate(() => stage.canvas.toDataURL());
const count = (kind) => page.evaluate((kind) => stage.scene.solids.filter((solid) => solid.kind === kind).length, kind);
const chooseLoop = (unit) => page.locator("details", { hasText: unit }).getByRole("button").first().click();
const chooseVersion = (name) => page.locator("#versions").getByRole("button", { name }).click();

/** Clicks the middle of a solid of this kind that nothing hides. */
async function click(kind) {
  const [x, y] = await page.evaluate((kind) => {
    const middle = ({ ends: [a, b] }) => stage.project(a.map((start, axis) => (start + b[axis]) / 2)).map(Math.round);
    const box = stage.canvas.getBoundingClientRect();
    const [x, y] = middle(stage.scene.solids.find((one) => one.kind === kind && stage.solidAt(...middle(one)) === one));
    return [box.x + x, box.y + y];
  }, kind);
  await page.mouse.click(x, y);
}

async function changesPicture(action) {
  const before = await pixels();
  await action();
  await page.waitForFunction((before) => stage.canvas.toDataURL() !== before, before);
}

assert.doesNotMatch(await page.locator("body").innerText(), /function |"files"/);

// Nine iterations update total(i) and total(i-1): eight values flow on.
await chooseLoop("split");
assert.equal(await count("flow"), 8);
await click("flow");
assert.match(await text("#picked"), /flow dependence\n.* writes total\(\d+\).*\n.* reads total\(\d+\)/);
assert.match(await text("#source .picked"), /TOTAL\(I\) = TOTAL\(I\) \+ TOTAL\(I-1\)/);
await click("read");
assert.match(await text("#picked"), /^read\nLine \d+ reads /);
assert.match(await text("#source"), /<\/script><b>is only a comment/);

await changesPicture(async () => {
  await page.mouse.down();
  await page.mouse.move(1000, 300, { steps: 3 });
  await page.mouse.up();
});
await changesPicture(() => page.mouse.wheel(0, 100));

// The dependence is carried by the outer loop, so it shows without the inner one and not without the outer.
await chooseLoop("swap");
assert((await count("anti")) > 0);
await page.getByLabel("loop j").uncheck();
assert((await count("anti")) > 0);
await page.getByLabel("loop j").check();
await page.getByLabel("loop i").uncheck();
assert.equal(await count("anti"), 0);

await chooseLoop("cube");
await changesPicture(() => page.getByLabel("axes of u").selectOption({ label: "1 and 3" }));

await chooseLoop("first");
assert((await count("flow")) > 0);
await chooseVersion("peeling");
assert.match(await text("#source"), /DO I = 2, 10/);

await page.reload();
await chooseLoop("wavefront");
await changesPicture(() => chooseVersion("skewing"));
assert.match(await text("#source"), /DO IWAVE = /);
assert.match(await text("#verdict"), /from 1\.0 to 2\.8/);
await click("write");
assert.match(await text("#source .picked"), /A\(I,J\) = /);
if (screenshot) await page.screenshot({ path: screenshot });

assert.deepEqual(faults, []);
await browser.close();
