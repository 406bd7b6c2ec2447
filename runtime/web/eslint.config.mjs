import js from "@eslint/js";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "createContextualFragment", "srcdoc"];
const message = "Text from documents and the model must never become markup.";

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "max-len": ["error", 120],
      "no-eval": "error",
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property, message }))],
      // tsc checks this, and knows the browser's globals.
      "no-undef": "off",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
