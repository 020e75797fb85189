// Photographs every page into screenshots/: light and dark, desktop and phone, and then empty, loading and failing.
// It starts a demo of its own, unless CONSOLE_LINK holds an admin's one-time link. An argument is a pattern for names.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

const SCREENS = {
  desktop: { viewport: { width: 1440, height: 900 } },
  phone: { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true },
};
const CONTENT = /\/v1\/(?!session|events|waiting)/;
const PROBLEM = {
  title: "Service Unavailable",
  status: 503,
  detail: "the database is away, so the request was refused",
};
// What the API answers in place of the real content.
const STATES = {
  loading: () => {},
  error: (route) => route.fulfill({ status: 503, json: PROBLEM }),
  async empty(route) {
    const response = await route.fetch();
    const blank = (_, value) => (Array.isArray(value) ? [] : typeof value === "number" ? 0 : value);
    const json = JSON.parse(await response.text(), blank);
    await route.fulfill({ json: json.items ? { ...json, next: null } : json });
  },
};

function startDemo() {
  const home = mkdtempSync(join(tmpdir(), "sentinel-"));
  // As root, the database runs as another user.
  chmodSync(home, 0o755);
  const env = { ...process.env, SENTINEL_HOME: home };
  const demo = spawn("../.venv/bin/sentinel", ["demo"], { env, stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(demo, "exit");
  const link = new Promise((resolve, reject) => {
    createInterface(demo.stdout).on("line", (line) => line.includes("/sign-in/#code=") && resolve(line.trim()));
    ended.then(() => reject(new Error("The demo ended before it gave a link.")));
  });
  async function stop() {
    demo.kill("SIGINT");
    await ended;
    rmSync(home, { recursive: true, force: true });
  }
  return { link, stop };
}

/** Each view's address and, for some, the button that opens it. */
async function viewsOf(read) {
  const first = async (path) => (await read(path)).items[0] ?? {};
  const verifying = async ({ agent_id }) => (await read(`agents/${agent_id}`)).under_way.length > 0;
  for (const agent of (await read("agents")).items) while (await verifying(agent)) await sleep(1000);
  const held = `/approvals/?id=${(await first("approvals?state=pending")).id}`;
  const agents = (await read("agents")).items;
  const me = (await read("session")).session.name;
  const own = `/agents/?name=${(agents.find((agent) => agent.publisher === me) ?? agents[0])?.agent_id}`;
  return {
    approvals: ["/approvals/"],
    approval: [held],
    "approval-reject": [held, "Reject"],
    "approval-decided": [`/approvals/?id=${(await first("approvals?state=rejected")).id}`],
    unknown: ["/approvals/?tab=unknown"],
    grants: ["/approvals/?tab=grants"],
    history: ["/approvals/?tab=history"],
    overview: ["/overview/"],
    conversations: ["/conversations/"],
    timeline: [`/conversations/?id=${(await read("conversations?flagged=true")).items.at(-1)?.id}`],
    audit: ["/audit/"],
    record: [`/audit/?record=${(await first("audit/search?verdict=hold")).id}`],
    tools: ["/policy/"],
    rules: ["/policy/?tab=rules"],
    access: ["/policy/?tab=access"],
    playground: ["/policy/?tab=playground", "Run scenario"],
    agents: ["/agents/"],
    report: [own],
    "report-halted": [`/agents/?name=${agents.findLast((agent) => !agent.listed)?.agent_id}`],
    "report-dispute": [own, "Dispute finding"],
    disputes: ["/agents/?tab=disputes"],
    keys: ["/settings/"],
    webhooks: ["/settings/?tab=webhooks"],
    "sign-in": ["/sign-in/"],
  };
}

async function photograph(page, name, [address, button], state) {
  await page.unrouteAll({ behavior: "ignoreErrors" });
  if (state) await page.route(CONTENT, STATES[state]);
  if (address === "/sign-in/") await page.goto("about:blank").then(() => page.context().clearCookies());
  await page.goto(address);
  await page.locator("h1").waitFor();
  const settled = () => page.locator("[aria-busy], .mantine-Loader-root").first().waitFor({ state: "detached" });
  if (state !== "loading") await settled();
  if (button) {
    await page.getByRole("button", { name: button, exact: true }).first().click();
    await settled();
  }
  await sleep(700);
  const width = await page.locator("html").evaluate((html) => html.scrollWidth);
  if (width > page.viewportSize().width) complain(`${name} is ${width} pixels wide`);
  // A taller window, rather than a stitched picture, so that the bars that stay in view are where they belong.
  const usual = page.viewportSize();
  const height = await page.locator("html").evaluate((html) => html.scrollHeight);
  if ((await page.getByRole("dialog").count()) === 0)
    await page.setViewportSize({ ...usual, height: Math.min(height, 2400) });
  await page.screenshot({ path: `screenshots/${name}.png` });
  await page.setViewportSize(usual);
}

function complain(what) {
  console.error(what);
  process.exitCode = 1;
}

const wanted = new RegExp(process.argv[2] ?? "");
const server = process.env.CONSOLE_LINK ? { link: process.env.CONSOLE_LINK } : startDemo();
let browser;
try {
  const link = await server.link;
  const baseURL = new URL(link).origin;
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  const door = await browser.newPage({ baseURL });
  await door.goto(link);
  await door.waitForURL(/approvals/);
  const storageState = await door.context().storageState();
  const views = await viewsOf(async (path) => (await door.request.get(`/v1/${path}`)).json());
  await door.close();

  for (const [screen, options] of Object.entries(SCREENS)) {
    for (const colorScheme of ["light", "dark"]) {
      const page = await browser.newPage({ ...options, colorScheme, baseURL, storageState });
      page.setDefaultTimeout(120_000);
      page.on("pageerror", (error) => complain(`${page.url()}: ${error.message}`));
      const states = screen === "desktop" && colorScheme === "light" ? Object.keys(STATES) : [];
      for (const [view, how] of Object.entries(views)) {
        for (const state of [undefined, ...(how[1] || view === "sign-in" ? [] : states)]) {
          const name = [view, screen, state ?? colorScheme].join("-");
          if (wanted.test(name)) await photograph(page, name, how, state);
        }
      }
      await page.close();
    }
  }
} finally {
  await browser?.close();
  await server.stop?.();
}
