import type { Page } from "@playwright/test";
import { expect, expectAccessible, test, TOKENS } from "./support";
import { EXAMPLES } from "./support/examples";
import { expectNoMarkup, MARKUP } from "./support/runs";

const PIPELINE = "nodes:\n  first: { type: source, rows: [{ id: 1 }] }\n";

async function signIn(page: Page, token: string) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

test.describe("with tokens @cluster", () => {
  test.use({ signedIn: false });

  test("sign-in takes a token, and shows what that allows", async ({ page, project, editor }) => {
    await project.savePipeline("p.yaml", PIPELINE);
    await page.goto(`${project.pages}/pipelines/p.yaml`);
    await signIn(page, "not-a-token");
    await expect(page.getByText("The server does not know this token")).toBeVisible();
    await expectAccessible(page);

    await signIn(page, TOKENS.read);
    await expect(editor.status).toHaveText("Read only");
    await editor.select("first");
    await page.keyboard.press("Delete");
    await page.getByRole("tab", { name: "YAML" }).click();
    await expect(page.locator("pre")).toHaveText(PIPELINE);
    await expect(editor.button("Run")).toHaveCount(0);

    await page.getByRole("button", { name: "Sign out" }).click();
    await signIn(page, TOKENS.sales);
    await expect(page).toHaveURL(/\/p\/sales\/pipelines$/);
    await page.goto(project.pages);
    await expect(page.getByText("This project is not open to you")).toBeVisible();
  });

  test("projects are apart", async ({ page, project }) => {
    await project.savePipeline("p.yaml", PIPELINE);
    await page.goto("/");
    await signIn(page, TOKENS.run);
    await expect(page.getByText("No pipelines yet")).toBeVisible();
    await page.getByRole("button", { name: "Project default" }).click();
    await page.getByLabel("Another project").fill(project.name);
    await page.keyboard.press("Enter");
    await expect(page.getByRole("cell", { name: "p.yaml", exact: true })).toBeVisible();
  });
});

test("a page says when it is loading, has failed, or is not there @serve", async ({ page, project }) => {
  let answer = () => {};
  const held = new Promise<void>((done) => (answer = done));
  await page.route(/\/api\/.*\/pipelines\?/, (route) => held.then(() => route.abort()));
  await page.goto("/");
  await expect(page.getByRole("heading", { name: "Pipelines" })).toBeVisible();
  await expect(page.getByRole("status")).toHaveText("Loading…");
  answer();
  await expect(page.getByRole("alert")).toContainText("The server cannot be reached");
  await page.unrouteAll();
  await page.getByRole("button", { name: "Try again" }).click();
  await expect(page.getByText("No pipelines yet")).toBeVisible();
  await page.goto(`${project.pages}/pipelines/gone.yaml`);
  await expect(page.getByText("There is no such pipeline")).toBeVisible();
  await page.goto(`${project.pages}/nowhere`);
  await expect(page.getByText("There is no such page")).toBeVisible();
});

test("the editor and its lists have no serious accessibility finding in either theme @serve", async ({
  page,
  project,
  editor,
}) => {
  await editor.open(
    "p.yaml",
    EXAMPLES.find(({ path }) => path.startsWith("score-orders"))?.text.replace("each_order, path", "each, path"),
  );
  await page.getByRole("tab", { name: "Preflight" }).click();
  await editor.select("call");
  await expect(editor.node("scored").locator(".node-mark")).toBeVisible();
  await expectAccessible(page);
  await page.getByRole("button", { name: "Dark theme" }).click();
  await expectAccessible(page);
  for (const opener of [editor.button("Run"), page.getByRole("button", { name: "Connect" })]) {
    await opener.click();
    await expectAccessible(page);
    await page.keyboard.press("Escape");
  }
  await page.getByRole("tab", { name: "YAML" }).click();
  await expect(page.locator(".tok-propertyName").first()).toBeVisible();
  await expectAccessible(page);

  await page.goto(`${project.pages}/files`);
  await expect(page.getByRole("table")).toBeVisible();
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
  await expectAccessible(page);
  await page.getByRole("button", { name: "Light theme" }).click();
  await page.getByRole("link", { name: "Pipelines" }).click();
  await expect(page.getByRole("table", { name: "Pipelines" })).toBeVisible();
  await expectAccessible(page);
});

test("HTML in names, rows and messages is shown as text, and nothing comes from elsewhere", async ({
  page,
  project,
  editor,
}) => {
  const asked: string[] = [];
  page.on("request", (request) => asked.push(request.url()));
  const rows = `rows: [{ "${MARKUP}": "${MARKUP}!" }]`;
  const text = `name: ${MARKUP}\ndescription: ${MARKUP}\nnodes:\n  ${MARKUP}: { type: source, ${rows} }\n`;
  await project.savePipeline("p.yaml", text);
  await page.goto(project.pages);
  await expect(page.getByRole("link", { name: MARKUP })).toBeVisible();
  await expectNoMarkup(page);

  await page.getByRole("link", { name: MARKUP }).click();
  await expect(page.locator(".node-name")).toHaveText(MARKUP);
  await editor.button("Test run").click();
  await expect(page.getByRole("cell", { name: `${MARKUP}!` })).toBeVisible();
  await expectNoMarkup(page);
  await page.getByRole("tab", { name: "YAML" }).click();
  await page.getByLabel("Pipeline YAML").fill(`${text}  bad: { type: "${MARKUP}" }\n`);
  await page.getByRole("tab", { name: "Preflight" }).click();
  await expect(page.getByRole("list", { name: "Problems" })).toContainText(MARKUP);
  await expectNoMarkup(page);
  expect(asked.filter((url) => !url.startsWith(`${project.url}/`) || url.endsWith("/x"))).toEqual([]);
});

test("the content security policy stops a script that got into the page", async ({ page, project }) => {
  const other = await page.context().newPage();
  await other.goto(project.url);
  const outcome = await other.evaluate(() => {
    const script = document.body.appendChild(
      Object.assign(document.createElement("script"), { text: "document.title = 'ran'" }),
    );
    return { isThere: script.isConnected, hasRun: document.title === "ran" };
  });
  expect(outcome).toEqual({ isThere: true, hasRun: false });
});

test("a page of another origin cannot start a run @serve", async ({ page, project, api }) => {
  await project.savePipeline("p.yaml", PIPELINE);
  const url = `${project.server.url}/api/v1/projects/default/pipelines/p.yaml/runs`;
  api.answer = () => ({
    headers: { "Content-Type": "text/html" },
    body: `<form method="post" action="${url}"><button>Go</button></form>`,
  });
  await page.goto(api.url);
  const asJson = { method: "POST", body: "{}", headers: { "Content-Type": "application/json" } };
  for (const init of [asJson, { ...asJson, mode: "no-cors" as const }]) {
    await page.evaluate((call) => fetch(call.url, call.init).then(String, String), { url, init });
  }
  const posted = page.waitForResponse((response) => response.request().isNavigationRequest());
  await page.getByRole("button").click();
  expect((await posted).status()).toBe(403);
  expect(await project.get("/runs")).toEqual([]);

  await page.goto(project.server.url);
  expect(await page.evaluate(async (call) => (await fetch(call.url, call.init)).status, { url, init: asJson })).toBe(
    201,
  );
});
