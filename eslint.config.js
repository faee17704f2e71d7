import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "dangerouslySetInnerHTML"];

export default typescript.config(
  { ignores: ["build*/"] },
  js.configs.recommended,
  // Tests hand functions to the browser.
  { files: ["**/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  {
    files: ["**/*.ts", "**/*.tsx"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "no-restricted-syntax": [
        "error",
        {
          selector: `:matches(Identifier, JSXIdentifier)[name=/^(${markup.join("|")})$/]`,
          message: "The program's text must stay text: build elements, not markup.",
        },
      ],
    },
  },
);
