// Times a page in Chromium: from navigation to its first frame, and from a change of range to the next drawing.

import { withPage } from "../tests/browser/chromium.mjs";

const median = (values) => Math.round(values.sort((a, b) => a - b)[values.length >> 1]);

await withPage(async (page) => {
  const results = [];
  for (const view of ["summary", "flame", "flame&inverted", "methods"]) {
    const firsts = [];
    for (let round = 0; round < 3; round++) {
      await page.goto("about:blank");
      await page.goto(`file://${process.argv[2]}#view=${view}`);
      await page.waitForSelector("main *");
      firsts.push(
        await page.evaluate(
          () => performance.getEntriesByName("draw").map((draw) => draw.startTime + draw.duration)[0],
        ),
      );
    }
    await page.focus(".track");
    for (let step = 0; step < 36; step++) await page.keyboard.press("Shift+ArrowRight");
    const draws = await page.evaluate(() => performance.getEntriesByName("draw").map((draw) => draw.duration));
    results.push(`${view} draws in ${median(firsts)} ms and refilters in ${median(draws.slice(-9))} ms`);
  }
  console.log(results.join(", "));
});
