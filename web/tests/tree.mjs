import assert from "node:assert/strict";
import {
  browse,
  button,
  command,
  fullPath,
  openFiles,
  refused,
  row,
  sh,
  shoot,
  tab,
  type,
  until,
} from "./browser.mjs";

const holds = (script, expected) =>
  until(() => sh("a", `(${script}) 2>/dev/null || true`) === expected);

await browse(async (open) => {
  const page = await open();
  const press = (keys) => page.getByRole("tree").press(keys);
  await openFiles(page, "a");
  const { host } = tab("a");
  if (host) assert.equal(await page.locator(".root > *").first().innerText(), host);
  assert.equal(await row(page, "src/a.rs").count(), 0);
  await row(page, "src").click();
  await row(page, "src/a.rs").waitFor();

  sh("a", "echo more >> src/b.rs; echo needle > src/new.rs; echo needle > skip.log");
  for (const [path, mark] of [
    ["src/new.rs", "new"],
    ["src/b.rs", "modified"],
    ["src", "modified"],
    ["skip.log", "ignored"],
  ]) {
    await row(page, path)
      .and(page.locator(`[data-git=${mark}]`))
      .waitFor();
  }
  await row(page, "src/a.rs").click();
  await page.locator(".tok-keyword", { hasText: "fn" }).waitFor();
  await shoot(page, "files");

  const search = page.getByLabel("Search files");
  const hits = async (...expected) =>
    until(
      async () => (await page.locator(".hits button p").allInnerTexts()).join() === expected.join(),
    );
  await search.fill("a.rs");
  await hits("docs/a.rs", "src/a.rs");
  await button(page, "Content").click();
  await search.fill("needle");
  await hits("src/a.rs:1", "src/new.rs:1");
  await search.fill("");

  await row(page, "src/a.rs").click();
  await press("Shift+ArrowDown");
  await press("Control+c");
  await row(page, "docs").click();
  await press("Control+v");
  await page.getByRole("dialog").getByText("Already there: docs/a.rs.").waitFor();
  assert.equal(sh("a", "cat docs/*"), "old");
  await button(page, "Replace").click();
  await holds("cat docs/*", "fn needle() {}\nb\nmore");
  await press("Control+z");
  await holds("cat docs/*", "old");
  await press("Control+Shift+z");
  await holds("cat docs/*", "fn needle() {}\nb\nmore");
  sh("a", "echo later > docs/a.rs");
  await press("Control+z");
  await refused(page, "docs/a.rs has changed since");
  assert.equal(sh("a", "cat docs/*"), "later\nb\nmore");

  await row(page, "src").click();
  await press("Delete");
  await holds("ls -d src", "");
  sh("a", "touch src");
  await button(page, "Undo (Ctrl+Z)").click();
  await refused(page, "src exists");
  sh("a", "rm src");
  await press("Control+z");
  await holds("cat src/new.rs", "needle");

  await press("Escape");
  for (const [keys, name] of [
    ["Shift+N", "-my folder"],
    ["n", "made"],
  ]) {
    await press(keys);
    await type(page, name);
    await row(page, name).waitFor();
  }
  await row(page, "made").dragTo(row(page, "-my folder"));
  await row(page, "-my folder/made").click();
  await press("F2");
  await page.getByLabel("Name", { exact: true }).fill("renamed");
  await page.keyboard.press("Enter");
  await holds("ls ./-my*", "renamed");
  for (const expected of ["./-my folder/made", "./made", ""]) {
    await press("Control+z");
    await holds("find . -name made", expected);
  }
  for (const expected of ["./made", "./-my folder/made", "./-my folder/renamed"]) {
    await press("Control+Shift+z");
    await holds("find . -name made -o -name renamed", expected);
  }

  sh("a", "touch one two");
  const choose = async (folder) => {
    await row(page, `${folder}one`).click();
    await row(page, `${folder}two`).click({ modifiers: ["Control"] });
  };
  await choose("");
  await row(page, "one").dragTo(row(page, "-my folder"));
  await choose("-my folder/");
  for (const [keys, expected] of [
    ["Delete", "renamed"],
    ["Control+z", "one\nrenamed\ntwo"],
    ["Control+Shift+z", "renamed"],
  ]) {
    await press(keys);
    await holds("ls ./-my*", expected);
  }

  sh(
    "a",
    "echo odd > \"$(printf 'a\\nb\\377')\"; mkdir ../../outside; echo private > ../../outside/file; ln -s ../../outside out; ln -s ../../outside/file leak",
  );
  await row(page, "a↵b�").click();
  await page.locator(".cm-content", { hasText: "odd" }).waitFor();
  await press("Control+x");
  await row(page, "docs").click();
  await press("Control+v");
  await holds("cat \"$(printf 'docs/a\\nb\\377')\"", "odd");
  await row(page, "leak").click();
  await page.getByText("Cannot open leak").waitFor();
  for (const name of ["../escaped", "out/escaped"]) {
    await press("F2");
    await page.getByLabel("Name", { exact: true }).fill(name);
    await page.keyboard.press("Enter");
    await refused(page, /not a name|outside/);
  }
  assert.equal(sh("a", "ls ../../outside; ls .. | grep escaped || true"), "file");

  await row(page, "skip.log").dragTo(page.getByLabel("Command", { exact: true }));
  assert.equal(
    await page.getByLabel("Command", { exact: true }).inputValue(),
    fullPath("a", "skip.log"),
  );

  await row(page, "skip.log").click();
  await press("Control+x");
  await openFiles(page, "b");
  await press("Control+v");
  await refused(page, "stay on one machine");
  const isDropOffered = (type) =>
    page.getByRole("tree").evaluate((tree, type) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.setData(type, "");
      return !tree.dispatchEvent(
        new DragEvent("dragover", { dataTransfer, bubbles: true, cancelable: true }),
      );
    }, type);
  assert.deepEqual(
    [await isDropOffered("janus/"), await isDropOffered("janus/devbox")],
    [Boolean(host), !host],
  );
  await command(page, `agent other ${host ? "on devbox" : "-w"}`);
  await until(() => tab("other")?.state === "idle");
  await command(page, "files");
  await page.locator(".root", { hasText: tab("other").cwd }).waitFor();
  await press("Control+v");
  await row(page, "skip.log").waitFor();
  await holds("ls skip.log", "");
  await press("Control+z");
  await holds("cat skip.log", "needle");

  sh("files", "mkdir many; cd many; seq 5000 | xargs touch");
  await row(page, "many").click();
  await row(page, "many/1").waitFor();
  assert((await page.getByRole("treeitem").count()) < 80);
});
