import js from "@eslint/js";
import a11y from "eslint-plugin-jsx-a11y";
import hooks from "eslint-plugin-react-hooks";
import typescript from "typescript-eslint";

const markup = "Text from the API is untrusted: show it with <Untrusted>, never as markup.";

export default typescript.config(
  { ignores: [".next", "out", "next-env.d.ts", "src/api/schema.d.ts"] },
  js.configs.recommended,
  typescript.configs.strict,
  a11y.flatConfigs.recommended,
  hooks.configs["recommended-latest"],
  {
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "max-lines": ["error", 320],
      "no-eval": "error",
      "react-hooks/exhaustive-deps": "error",
      // A box that scrolls must be reachable by keyboard.
      "jsx-a11y/no-noninteractive-tabindex": ["error", { roles: ["group"] }],
      "no-restricted-syntax": [
        "error",
        { selector: "JSXAttribute[name.name='dangerouslySetInnerHTML']", message: markup },
        { selector: "AssignmentExpression[left.property.name=/^(inner|outer)HTML$/]", message: markup },
      ],
    },
  },
  {
    files: ["scripts/**"],
    languageOptions: { globals: { process: "readonly", console: "readonly", URL: "readonly", fetch: "readonly" } },
  },
);
