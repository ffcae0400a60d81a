import { afterAll, expect, onTestFinished, test } from "vitest";
import { callerOf } from "../support/callers.js";
import { startService } from "../support/index.js";

const [warm, cold] = await Promise.all([startService(), startService({ warm: false })]);
afterAll(() => Promise.all([warm.close(), cold.close()]));
const run = async (service, code: string, more = {}) => (await callerOf(service, null).run({ code, ...more })).body;

test("scipy, seaborn and scikit-learn leave no trace until they are imported, and work as in a new interpreter", async () => {
  const code = `import os, sys, matplotlib
def look(): print("rocket" in matplotlib.colormaps, os.environ.get("KMP_INIT_AT_FORK"), "__mp_main__" in sys.modules, "scipy" in sys.modules)
class Own: pass
def make(_): return Own()
if __name__ == "__main__":
    look()
    import multiprocessing, seaborn, scipy.stats
    from sklearn.ensemble import RandomForestClassifier
    look()
    with multiprocessing.get_context("spawn").Pool(1) as pool: print(type(pool.map(make, [1])[0]) is Own)
    print(RandomForestClassifier(3, n_jobs=2, random_state=0).fit([[0], [1]] * 9, [0, 1] * 9).predict([[1]]))
    seaborn.heatmap([[1, 2]], cmap="rocket")`;
  const [fast, slow] = await Promise.all([run(warm, code), run(cold, code)]);
  expect(slow).toMatchObject({ stdout: "False None False False\nTrue FALSE True True\nTrue\n[1]\n", stderr: "" });
  expect(fast).toMatchObject({ stdout: slow.stdout, stderr: "", artifacts: [{ sha256: slow.artifacts[0].sha256 }] });
});

const OPENS_NO_FILE = (name: string) => `import sys
opened = []
sys.addaudithook(lambda event, args: event == "open" and opened.append(args[0]))
import ${name}
print(opened)`;

test.skipIf(process.platform !== "linux")("they are preloaded, with their own random numbers in each run", async () => {
  expect((await run(warm, OPENS_NO_FILE("seaborn, scipy.stats, sklearn.linear_model"))).stdout).toBe("[]\n");
  const draw = async () => (await run(warm, "import scipy.stats; print(scipy.stats.norm.rvs())")).stdout;
  expect(await draw()).not.toBe(await draw());
});

test.skipIf(process.platform !== "linux")("an operator can name more modules", async () => {
  const own = await startService({ profiles: { python: { preload_modules: ["networkx"] } } });
  onTestFinished(own.close);
  expect((await run(own, OPENS_NO_FILE("networkx"))).stdout).toBe("[]\n");
});

test("makes Word, PowerPoint, PDF and Excel files", async () => {
  const { artifacts, stderr } = await run(
    warm,
    `import docx, pptx, pypdf, xlsxwriter, duckdb, sympy, statsmodels.api, sortedcontainers, plotly, bs4, lxml, yaml, requests, httpx, tqdm, xlrd
from reportlab.pdfgen.canvas import Canvas
docx.Document().save("a.docx"); pptx.Presentation().save("b.pptx"); xlsxwriter.Workbook("d.xlsx").close()
page = Canvas("c.pdf"); page.drawString(9, 9, str(duckdb.sql("select 42").fetchall())); page.save()
assert "42" in pypdf.PdfReader("c.pdf").pages[0].extract_text()`,
  );
  expect([stderr, ...artifacts.map(({ name }) => name)]).toEqual(["", "a.docx", "b.pptx", "c.pdf", "d.xlsx"]);
});
