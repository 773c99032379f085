// What is wrong with a view, in light and in dark: what axe-core finds serious, and what overflows.

import axe from "axe-core";

export async function faults(page, view) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const found = [];
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    // Only colours differ between the two.
    const options = { resultTypes: ["violations"], ...(colorScheme === "dark" && { runOnly: ["color-contrast"] }) };
    const { violations } = await page.evaluate(
      (options) => window.axe.run(options).then(({ violations }) => ({ violations })),
      options,
    );
    for (const { id, impact, nodes } of violations) {
      if (impact === "serious" || impact === "critical")
        found.push(`${view}, ${colorScheme}: ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
    }
  }
  const overflows = () =>
    [document.documentElement, document.querySelector(".panel")].some((box) => box.scrollWidth > box.clientWidth);
  return (await page.evaluate(overflows)) ? [...found, `${view} overflows`] : found;
}
