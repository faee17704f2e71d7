// speedscope.js FILE...: opens profiles in speedscope, and prints its tables as "FILE NAME TOTAL".
import { launch } from "../page/browser.js";

const page = new URL("../../node_modules/speedscope/dist/release/index.html", import.meta.url);
const browser = await launch(["--enable-unsafe-swiftshader"]); // it needs WebGL
try {
  for (const file of process.argv.slice(2)) {
    const tab = await browser.newPage();
    const complaints = [];
    tab.on("console", (line) => line.type() === "warning" && complaints.push(line.text()));
    await tab.goto(page.href);
    await tab.setInputFiles("input[type=file]", file);
    await tab.getByText("Sandwich").click();
    await tab.locator("table tr:has(td)").first().waitFor();
    for (const row of await tab.locator("table tr:has(td)").all()) {
      const [total, , name] = await row.locator("td").allTextContents();
      console.log(file, name, total.split(" ")[0]);
    }
    for (const text of complaints.filter((each) => /frame|event/i.test(each))) console.error(text);
  }
} finally {
  await browser.close();
}
