// Opens the page that `compare` writes in headless Chromium. SPVRAY and CHROMIUM name the commands.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const JOB = "<img src=x onerror=alert(1)>.amber";
const IMAGE = "</script><b>picture";
const SCRIPT = `#!amber
SHADER compute paint GLSL
#version 450
layout(binding = 0, rgba8) uniform writeonly image2D picture;
void main() { imageStore(picture, ivec2(gl_WorkGroupID.xy), vec4(1, 0, 0, 1)); }
END
IMAGE ${IMAGE} FORMAT R8G8B8A8_UNORM DIM_2D WIDTH 8 HEIGHT 8 FILL 0
PIPELINE compute main
  ATTACH paint
  BIND BUFFER ${IMAGE} AS storage_image DESCRIPTOR_SET 0 BINDING 0
END
RUN main 8 8 1
`;

/** A red picture, against one in which pixel 5,2 is green. */
function report(cwd) {
  const spvray = (...words) => spawnSync(process.env.SPVRAY, words, { cwd, encoding: "utf8" });
  writeFileSync(join(cwd, JOB), SCRIPT);
  const dump = join(cwd, JSON.parse(spvray("run", JOB, "--out", "gpu", "--json").stdout).outputs[0]);
  const bytes = readFileSync(dump);
  bytes.set([0, 255, 0, 255], 4 * (2 * 8 + 5));
  writeFileSync(dump, bytes);
  assert.equal(spvray("compare", JOB, "--against", "gpu", "--html", "page.html").status, 1);
  return pathToFileURL(join(cwd, "page.html")).href;
}

test("the page shows both pictures and each pixel, and names stay text", async (context) => {
  const folder = mkdtempSync(join(tmpdir(), "spvray-"));
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-quic"] });
  context.after(() => browser.close().then(() => rmSync(folder, { recursive: true })));
  const [page, url, problems] = [await browser.newPage(), report(folder), []];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("request", (request) => request.url() === url || request.url().startsWith("blob:") || problems.push(request.url()));
  await page.goto(url);
  await page.locator("#pixel-place", { hasText: "5,2" }).waitFor();

  assert.equal(await page.textContent("#job"), JOB);
  assert.equal(await page.textContent("#resources button"), IMAGE);
  assert.equal(await page.locator("img, b").count(), 0);
  const details = () => page.locator("#pixel dd").allTextContents();
  assert.deepEqual(await details(), ["5,2", "mismatch", "launch ID 5,2 in dispatch 0", "1, 0, 0, 1", "0, 1, 0, 1"]);

  // The row of the mismatch brings it to the middle.
  await page.click("#rows button");
  const middle = (id) =>
    page.locator(id).evaluate((it) => [...it.getContext("2d").getImageData(it.width / 2, it.height / 2, 1, 1).data]);
  await page.locator("#wipe").fill("100");
  assert.deepEqual(await middle("#pictures"), [255, 0, 0, 255]);
  await page.locator("#wipe").fill("0");
  assert.deepEqual(await middle("#pictures"), [0, 255, 0, 255]);

  const [mismatch, zoom] = [await middle("#map"), async () => parseFloat(await page.textContent("#zoom"))];
  const before = await zoom();
  await page.click("#zoom-out");
  assert.ok(Math.abs((await zoom()) - before / 2) <= 1);
  await page.click("#fit");
  assert.notDeepEqual(await middle("#map"), mismatch);
  await page.locator("#map").press("ArrowLeft");
  assert.deepEqual((await details()).slice(0, 2), ["4,2", "match"]);
  assert.deepEqual(problems, []);
});
