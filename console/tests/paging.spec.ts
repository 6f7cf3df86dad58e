import { text } from "node:stream/consumers";
import type { Schemas } from "../src/api/client";
import { expect, test } from "./support";
import { numbered, rowsOf, start } from "./support/runs";

test("a run's many files are paged, and one is found by its path @serve", async ({ page, project }) => {
  await project.putFile("ids.csv", numbered("id", 510));
  const run = await start(
    project,
    'nodes:\n  ids: { type: source, path: ids.csv }\n  each: { type: load, from: ids, path: "by/${id}.csv" }\n',
  );
  expect((await project.waitForEnd(run)).error).toBeNull();
  const pathsOf = async (query: string) =>
    (await project.get<Schemas["Output"][]>(`/runs/${run}/outputs?${query}`)).map(({ path }) => path);
  expect(await pathsOf("limit=3")).toEqual(["by/1.csv", "by/10.csv", "by/100.csv"]);

  await page.goto(`${project.pages}/runs/${run}?tab=files`);
  const files = rowsOf(page, "Files").locator("td:first-child");
  await expect(files).toHaveCount(50);
  await page.getByRole("button", { name: "Next page" }).click();
  await expect(files).toHaveText(await pathsOf("any_order=true&skip=50&limit=50"));
  await page.getByLabel("Find a file").fill("by/777.csv");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "No such file" })).toBeVisible();
  await page.getByLabel("Find a file").fill("by/77.csv");
  await page.keyboard.press("Enter");
  await expect(files).toHaveText(["by/77.csv"]);
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download by/77.csv" }).click();
  expect(await text(await (await download).createReadStream())).toBe("id\n77\n");
});

test("pipelines and files are searched and paged by the server @serve", async ({ page, project }) => {
  for (let id = 101; id <= 151; id++)
    await project.savePipeline(`p${id}.yaml`, `description: Of team ${id + 600}\nnodes: {}`);
  const search = (label: string, text: string) => page.getByRole("searchbox", { name: label }).fill(text);

  const asked = page.waitForRequest(/api.*\/pipelines\?skip=0&limit=51$/);
  await page.goto(`${project.pages}/pipelines`);
  await asked;
  const pipelines = rowsOf(page, "Pipelines");
  await expect(pipelines).toHaveCount(50);
  await page.getByRole("button", { name: "Next page" }).click();
  await expect(pipelines).toHaveText([/p151.yaml/]);
  await search("Search pipelines", "TEAM 707");
  await expect(pipelines).toHaveText([/p107.yaml/]);
  await search("Search pipelines", "nobody");
  await expect(page.getByRole("heading", { name: "No pipelines match" })).toBeVisible();

  await page.goto(`${project.pages}/files`);
  const files = rowsOf(page, "Files");
  await search("Search files", "p15");
  await expect(files).toHaveText([/p150.yaml/, /p151.yaml/]);
  await search("Search files", ".yaml");
  await expect(files).toHaveCount(50);
  await page.getByRole("button", { name: "Next page" }).click();
  await page.getByRole("button", { name: "Delete p151.yaml" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(files).toHaveCount(50);
  await expect(page.getByRole("button", { name: "Next page" })).toHaveCount(0);
});

test("a name and a path are found beyond a project's first files @serve", async ({ page, project, editor }) => {
  for (let id = 100; id < 305; id++) await project.putFile(`a${id}.csv`, "id\n");
  await project.putFile("zebra.csv", "id\n");
  const whole: string[] = [];
  page.on("request", (request) => void (/api.*\/(files|pipelines)$/.test(request.url()) && whole.push(request.url())));

  await editor.open("zoo.yaml", "nodes:\n  rows: { type: source, path: a100.csv }\n");
  const path = (await editor.configure("rows")).getByLabel("Path", { exact: true });
  const searched = page.waitForResponse(/files\?text=zeb&limit=200$/);
  await path.fill("zeb");
  await searched;
  await expect(async () => {
    await path.press("Control+Space");
    await expect(page.getByRole("option", { name: "zebra.csv" })).toBeVisible({ timeout: 1000 });
  }).toPass();

  page.on("dialog", (leaving) => void leaving.accept());
  await page.goto(`${project.pages}/pipelines`);
  await page.getByRole("button", { name: "New pipeline" }).click();
  await page.getByRole("textbox", { name: "Name" }).fill("zoo");
  await expect(page.getByRole("dialog")).toContainText("A pipeline has this name already.");
  expect(whole).toEqual([]);
});

test("the cache's namespaces are paged @serve", async ({ page, project }) => {
  const writer = (id: number) =>
    `  w${id}: { type: cache, mode: write, from: one, namespace: n${100 + id}, key: id, value_column: id }`;
  const run = await start(project, numbered("nodes:\n  one: { type: source, rows: [{ id: 1 }] }", 51, writer));
  expect((await project.waitForEnd(run)).error).toBeNull();
  await page.goto(`${project.pages}/caches`);
  const namespaces = page.getByRole("navigation", { name: "Namespaces" });
  await expect(namespaces.getByRole("link")).toHaveCount(50);
  await namespaces.getByRole("button", { name: "Next page" }).click();
  await expect(namespaces.getByRole("link")).toHaveText([/n151/]);
  await page.getByRole("button", { name: "Clear namespace" }).click();
  await page.getByRole("button", { name: "Clear 1 entry" }).click();
  await expect(namespaces.getByRole("link")).toHaveCount(50);
  await expect(namespaces.getByRole("button")).toHaveCount(0);
});

test("the workers are paged, and counted on all pages @cluster", async ({ project }) => {
  const { workers } = await project.get<Schemas["Workforce"]>("/workers");
  expect(workers).toHaveLength(2);
  for (const [skip, { id }] of workers.entries()) {
    expect(await project.get(`/workers?skip=${skip}&limit=1`)).toMatchObject({ total: 2, workers: [{ id }] });
  }
});
