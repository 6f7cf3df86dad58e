import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { Schemas } from "../src/api/client";
import { parse, setIn } from "../src/pipeline/document";
import { nodesOf } from "../src/pipeline/graph";
import { expect, test } from "./support";
import { EXAMPLES } from "./support/examples";

const PIPELINE = "# Mine.\nnodes:\n  first: { type: source, rows: [{ price: 1.50 }] }\n";
const SAVE = /\/pipelines\/p\.yaml$/;

test("every example opens and saves unchanged", async ({ page, project, editor }) => {
  const odd = { path: "windows.yaml", text: `\ufeff${PIPELINE.replaceAll("\n", "  \r\n")}\t` };
  const files = [...EXAMPLES, odd].map(({ path, text }) => ({ file: path.replaceAll("/", "-"), text }));
  expect(files.length).toBeGreaterThan(20);
  for (const { file, text } of files) await project.savePipeline(file, text);
  await page.goto(project.pages);
  for (const { file, text } of files) {
    await page.locator(`a[href$="/${file}"]`).click();
    await expect(page.locator(".node-card")).toHaveCount(nodesOf(parse(text).value).size);
    await expect(editor.status).toHaveText("Saved");
    const saving = page.waitForResponse((response) => response.request().method() === "PUT");
    await page.keyboard.press("Control+s");
    expect((await saving).request().postDataJSON()).toMatchObject({ text });
    expect(await project.readPipeline(file)).toBe(text);
    await page.goBack();
  }
});

test("the server reads each text as the console wrote it @serve", async ({ project }) => {
  const signs = [...`!"#$%&'()*+,-./:;<=>?@[\\]^_\`{|}~ \t\n\r\0\u0085\u00a0\u2028\ufeff😀`];
  const words = signs.flatMap((sign) => [
    sign,
    `${sign}a`,
    `a${sign}`,
    `a${sign}b`,
    `a ${sign}b`,
    `a${sign} b`,
    `a\n${sign}b\n`,
  ]);
  words.push(
    "",
    "1.50",
    "007",
    "1e5",
    "null",
    "True",
    "2024-01-31",
    "---",
    "...",
    "a\n\nb\n\n",
    "a\n...\n---\nb",
    "http://a/b?c#d",
  );
  // In block style, and in flow style.
  for (const start of ["", "nodes: { words: { type: source } }\n"]) {
    const rows = words.map((word) => ({ word, type: "makes it a block" }));
    const text = setIn(start, ["nodes", "words"], { type: "source", rows });
    const answer = await project.request("POST", "/preview", { file_name: "p.yaml", text, rows: 1000 });
    const { nodes } = (await answer.json()) as Schemas["PreviewResult"];
    expect(nodes.words?.ports.out?.rows.map(([word]) => word)).toEqual(words);
  }
});

test("a newer save is not overwritten unless the user says so", async ({ page, project, editor }) => {
  await editor.open("p.yaml", PIPELINE);
  await editor.add("Log");
  const theirs = PIPELINE.replace("Mine", "Theirs");
  await project.savePipeline("p.yaml", theirs);
  await editor.button("Save").click();
  await expect(page.getByRole("region", { name: "Only in theirs" })).toContainText("# Theirs.");
  await expect(page.getByRole("region", { name: "Only in yours" })).toContainText("type: log");
  expect(await project.readPipeline("p.yaml")).toBe(theirs);

  await page.getByRole("button", { name: "Save mine as a copy" }).click();
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "p-copy.yaml" })).toBeVisible();
  await expect(editor.node("log")).toBeVisible();
  expect(await project.readPipeline("p.yaml")).toBe(theirs);

  await editor.add("Fork");
  await project.savePipeline("p-copy.yaml", theirs);
  await editor.button("Save").click();
  await page.getByRole("button", { name: "Take theirs" }).click();
  await expect(page.locator(".node-card")).toHaveCount(1);
  await editor.button("Undo").click();
  await project.savePipeline("p-copy.yaml", PIPELINE);
  await editor.button("Save").click();
  await page.getByRole("button", { name: "Overwrite theirs" }).click();
  await expect(editor.status).toHaveText("Saved");
  expect(await project.readPipeline("p-copy.yaml")).toContain("type: fork");
});

test("the canvas and the file are two views of one thing @serve", async ({ page, project, editor }) => {
  const path = join(project.server.folder ?? "", "p.yaml");
  writeFileSync(path, PIPELINE);
  await editor.open("p.yaml");
  const edited = `${PIPELINE}  second: { type: log, from: first }\n`;
  writeFileSync(path, edited);
  await page.evaluate(() => dispatchEvent(new Event("focus")));
  await editor.drag(editor.head("second"), { x: 0, y: 100 });
  await editor.save();
  expect(readFileSync(path, "utf8").split("layout:")).toEqual([
    edited,
    expect.stringMatching(/second: \[\d+, \d+\]\n$/),
  ]);
});

test("a broken file opens in the YAML view with its errors", async ({ page, project, editor }) => {
  await editor.open("p.yaml", `${PIPELINE}  second: { type: log\n  third: [\n`);
  await expect(page.getByRole("tab", { name: "YAML" })).toHaveAttribute("aria-selected", "true");
  await expect(page.getByRole("list", { name: "Problems" })).toContainText(/invalid_yaml · line \d/);
  await expect(page.locator(".cm-lint-marker")).toBeVisible();
  await expect(editor.button("Run")).toBeDisabled();
  await page.getByLabel("Pipeline YAML").fill(PIPELINE);
  await page.keyboard.press("Control+s");
  await page.getByRole("tab", { name: "Canvas" }).click();
  await expect(editor.node("first")).toBeVisible();
  await expect.poll(() => project.readPipeline("p.yaml")).toBe(PIPELINE);
});

test("a lost connection loses no edit", async ({ page, context, project, editor }) => {
  await editor.open("p.yaml", PIPELINE);
  await editor.add("Log");
  await page.reload();
  await expect(page.getByText("Your unsaved edits from last time are back")).toBeVisible();

  await context.setOffline(true);
  await editor.add("Fork");
  await editor.button("Save").click();
  await expect(page.getByText("Your edits are kept in this browser")).toBeVisible();
  expect(await project.readPipeline("p.yaml")).toBe(PIPELINE);
  await context.setOffline(false);
  await expect(editor.status).toHaveText("Saved");
  expect(await project.readPipeline("p.yaml")).toMatch(/type: log[^]*type: fork/);

  // The save arrives and its answer does not. The next one must not take it for someone else's.
  await page.route(SAVE, (route) => route.fetch().then(() => route.abort()));
  await editor.add("Start");
  await editor.button("Save").click();
  await expect(page.getByText("Your edits are kept in this browser")).toBeVisible();
  await editor.add("Message");
  await page.unrouteAll({ behavior: "wait" });
  await editor.save();
  expect(await project.readPipeline("p.yaml")).toContain("type: message");
  await page.reload();
  await expect(editor.status).toHaveText("Saved");
});

test("a run whose start was not answered is not started twice @serve", async ({ page, project, editor }) => {
  await editor.open("p.yaml", PIPELINE);
  await page.route(/\/runs$/, (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await editor.button("Run").click();
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("the run may have begun");
  await page.getByRole("button", { name: "Cancel" }).click();
  const run = await editor.run();
  await expect(page.getByText("No other was started")).toBeVisible();
  expect(await project.get("/runs")).toMatchObject([{ run_id: run }]);
});

test("an upload asks before it replaces a file that the list lacks @serve", async ({ page, project }) => {
  await project.putFile("a.csv", "old");
  await page.route(/\/files(\?.*)?$/, (route) =>
    route.request().isNavigationRequest() ? route.continue() : route.fulfill({ json: { files: [], has_more: true } }),
  );
  await page.goto(`${project.pages}/files`);
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "a.csv", mimeType: "text/csv", buffer: Buffer.from("new") });
  const content = async () => (await project.request("GET", "/files/content?path=a.csv")).text();
  await expect(page.getByRole("dialog")).toContainText("The project already has a.csv");
  expect(await content()).toBe("old");
  await page.getByRole("button", { name: "Replace" }).click();
  await expect.poll(content).toBe("new");
});

test("files are uploaded, replaced, downloaded and deleted, and pipelines copied", async ({ page, project }) => {
  const upload = (content: string) =>
    page
      .locator("input[type=file]")
      .setInputFiles({ name: "a b.csv", mimeType: "text/csv", buffer: Buffer.from(content) });
  await page.goto(`${project.pages}/files`);
  await expect(page.getByText("No files yet")).toBeVisible();
  await page.getByLabel("Folder to upload into").fill("in");
  await upload("id\n1\n");
  await expect(page.getByRole("row", { name: "in/a b.csv" })).toContainText("5 bytes");
  await upload("id\n007\n");
  await page.getByRole("button", { name: "Replace" }).click();
  await expect(page.getByRole("row", { name: "in/a b.csv" })).toContainText("7 bytes");
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download in/a b.csv" }).click();
  expect(await text(await (await download).createReadStream())).toBe("id\n007\n");
  await page.getByRole("button", { name: "Delete in/a b.csv" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("No files yet")).toBeVisible();

  await project.savePipeline("p.yaml", `name: p\n${PIPELINE}`);
  await page.getByRole("link", { name: "Pipelines" }).click();
  await page.getByRole("button", { name: "Duplicate p.yaml" }).click();
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "All pipelines" }).click();
  expect(await project.readPipeline("p-copy.yaml")).toBe(`name: p-copy\n${PIPELINE}`);
  await page.getByRole("button", { name: "Delete p.yaml" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(page.getByRole("table").getByRole("link")).toHaveText(["p-copy"]);
  await page.getByRole("button", { name: "Rename p-copy.yaml" }).click();
  await page.keyboard.type("q\n");
  await expect(page.getByRole("cell", { name: /^[\w-]+\.yaml$/ })).toHaveText(["q.yaml"]);
});
