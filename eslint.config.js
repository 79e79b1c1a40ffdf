import js from "@eslint/js";

export default [
  { ignores: ["target/"] },
  js.configs.recommended,
  {
    rules: {
      // tsc knows the globals of the browser and of Node.js.
      "no-undef": "off",
      eqeqeq: "error",
      "prefer-const": ["error", { destructuring: "all" }],
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Users' text stays text: build nodes with el().",
        })),
      ],
    },
  },
  {
    // The inspector's scripts share one scope.
    files: ["crates/dunnage/src/inspector/page/*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-unused-vars": ["error", { vars: "local" }] },
  },
];
