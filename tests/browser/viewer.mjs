// `viewer.mjs FOLDER` uses the pages that viewer_test.cpp has written there, as a reader would.

import assert from "node:assert/strict";
import { withPage } from "./chromium.mjs";

const kMarkup = `</script><img src=x onerror="alert(1)"> 'a' & "b"`;

await withPage(async (page) => {
  page.on("dialog", () => assert.fail("a name ran as script"));
  page.on("request", (request) => assert.match(request.url(), /^(file|data):/));
  const open = async (name) => {
    await page.goto("about:blank");
    await page.goto(`file://${process.argv[2]}/${name}`);
    await page.waitForSelector("main *");
  };
  const text = (selector) => page.locator(selector).first().innerText();
  const rows = async (selector) =>
    (await page.locator(`${selector} tr`).allInnerTexts()).map((row) => row.replace(/\s+/g, " ").trim());
  const methods = async () => (await rows("table.methods tbody")).join("\n");
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };

  // The summary comes first, with findings and losses.
  await open("known.html");
  assert.match(await text(".finding"), /exception storm[^]*App.Render/i);
  assert.match(await text(".note"), /Lost 7 samples/);
  assert.match(await methods(), /^50.0% 1.00 s 50.0% 1.00 s App.Parse\(\)\n30.0% 600 ms/);
  assert.ok((await methods()).includes(kMarkup));
  assert.equal(await page.locator("img").count(), 0);

  // The table sorts, and a method has its callers, callees and source.
  await press("3");
  await page.getByRole("button", { name: "total" }).click();
  assert.match(await methods(), /^0.0% 0.0 ms 100.0% 2.00 s App.Main\(\)/);
  await page.getByRole("button", { name: "App.Render()" }).click();
  assert.deepEqual(await rows("aside .card:has-text('Callers')"), ["50.0% 1.00 s App.Main()"]);
  assert.deepEqual(await rows("aside .card:has-text('Callees')"), [`20.0% 400 ms ${kMarkup}`]);
  assert.ok((await rows("table.source")).includes("50.0% 1.00 s 3 Draw(<b>);"));

  // A range, a thread and a label each refilter, and the URL keeps them.
  const track = await page.locator(".track").boundingBox();
  await page.mouse.move(track.x + track.width * 0.6, track.y + 8);
  await page.mouse.down();
  await page.mouse.move(track.x + track.width * 0.9, track.y + 8);
  await page.mouse.up();
  const inRange = await methods();
  assert.doesNotMatch(inRange, /App.Parse/);
  assert.match(inRange, /100.0% (59|60)\d ms App.Render/);
  await page.waitForURL(/range=/);
  await page.reload();
  assert.equal(await methods(), inRange);
  await press("Escape");
  await page.getByRole("button", { name: /parser/ }).click();
  assert.doesNotMatch(await methods(), /App.Render/);
  await press("Escape");
  await page.selectOption("select", "endpoint: /slow");
  assert.match(await methods(), /100.0% 400 ms App.Main/);

  // The flame graph by keyboard and by mouse.
  await open("known.html");
  await press("2", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowDown");
  assert.equal(await text(".status"), `${kMarkup}: total 400 ms (20.0%), self 400 ms (20.0%); App, inlined`);
  await press("ArrowUp", "Enter");
  const canvas = await page.locator(".flame canvas").boundingBox();
  await page.mouse.move(canvas.x + 10, canvas.y + 70);
  assert.ok((await text(".tip")).startsWith(kMarkup));
  await page.goBack();
  await page.mouse.move(canvas.x + 10, canvas.y + 50);
  assert.match(await text(".tip"), /^App.Parse/);
  await press("i", "ArrowDown", "ArrowRight", "ArrowDown");
  assert.match(await text(".status"), /^App.Main\(\): total 600 ms/);
  await press("/");
  await page.keyboard.type("RENDER");
  assert.equal(await text(".status"), "Matches: 50.0%, 1.00 s");
  await press("Escape", "e");
  assert.equal(await text(".status"), "Matches: 100.0%, 16.0 MB");

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await press("t");
  assert.notEqual(await background(), light);

  await press("4");
  assert.match(await text("main"), /Live heap\s+App.Page 16.0 MB[^]*Sites that keep growing[^]*12.0 MB/);

  await open("diff.html");
  assert.match((await rows(".card"))[1], /^faster -1.00 s -50.0% .* App.Parse/);
  await press("2", "ArrowDown");
  assert.match(await text(".status"), /total -1.00 s/);
});
