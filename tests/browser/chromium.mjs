import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

// Runs `use` with a page that has no network, and fails on any script error in it.
export async function withPage(use) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking"] });
  try {
    const page = await browser.newPage({ viewport: { width: 1400, height: 860 }, offline: true });
    const errors = [];
    page.on("pageerror", (error) => errors.push(error));
    await use(page);
    if (errors.length > 0) throw errors[0];
  } finally {
    await browser.close();
  }
}
