// What the playground shows of explanations. It is a script of its own, loaded with the first answer.

import styles from "./explain.css" with { type: "text" };
import "./sourced-body.ts";

export { explanationAt } from "./explanation.ts";
export { stagesOf } from "./stages.ts";

const sheet = new CSSStyleSheet();
sheet.replaceSync(styles);
document.adoptedStyleSheets.push(sheet);
