// The settings for all of the project's JavaScript. `npm run lint` starts from the project's root.
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: "error", "no-eval": "error", "no-var": "error", "prefer-const": "error" },
  },
  { files: ["demos/playground/*.js"], languageOptions: { globals: globals.node } },
  {
    // A visitor's code can forge whatever the worker sends, so no text may be parsed as HTML.
    files: ["demos/playground/site/**"],
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
];
