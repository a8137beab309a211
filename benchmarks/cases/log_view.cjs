// Uses the dashboard's log view in Chromium, and prints the seconds of each step for each job, as JSON.
const { chromium } = require("playwright-core");

const { browserPath, link, jobs, rounds, lastLine, needle } = JSON.parse(process.argv[2]);

const untilShown = (page, selector, text) =>
  page.waitForFunction(
    ([selector, text]) => document.querySelector(selector)?.textContent.includes(text) && performance.now() / 1000,
    [selector, text],
  ).then((handle) => handle.jsonValue());

async function slowestFrameOfScrolling() {
  const lines = document.querySelector(".log .lines");
  const top = lines.firstChild.textContent;
  let [slowest, last] = [0, await new Promise(requestAnimationFrame)];
  for (let frame = 0; frame < 40; frame++) {
    lines.scrollTop -= 600;
    const now = await new Promise(requestAnimationFrame);
    [slowest, last] = [Math.max(slowest, now - last), now];
  }
  if (lines.firstChild.textContent === top) throw new Error("scrolling loaded no earlier lines");
  return slowest / 1000;
}

async function use(page, job) {
  await page.goto("about:blank");
  await page.goto(`${new URL(link).origin}/#job=${job}`);
  const open = await untilShown(page, ".log .lines > :last-child", lastLine);
  const scroll = await page.evaluate(slowestFrameOfScrolling);
  const typed = await page.evaluate(() => performance.now() / 1000);
  await page.getByLabel("Search the log").fill(needle);
  return { open, scroll, search: (await untilShown(page, ".log .hit", needle)) - typed };
}

(async () => {
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const browser = await chromium.launch({ executablePath: browserPath, args });
  const page = await browser.newPage();
  await page.goto(link);
  await page.waitForFunction(() => sessionStorage.getItem("token"));
  const results = jobs.map(() => []);
  for (let round = 0; round < rounds; round++)
    for (const [at, job] of jobs.entries()) results[at].push(await use(page, job));
  await browser.close();
  console.log(JSON.stringify(results));
})();
