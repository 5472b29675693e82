import js from "@eslint/js";
import css from "@eslint/css";

export default [
    // TypeScript checks for undefined names, and knows the browser's.
    {
        files: ["**/*.js"],
        ...js.configs.recommended,
        rules: { ...js.configs.recommended.rules, "no-undef": "off", eqeqeq: "error" },
    },
    {
        files: ["**/*.css"],
        language: "css/css",
        plugins: { css },
        rules: {
            "css/no-empty-blocks": "error",
            "css/no-invalid-at-rules": "error",
            "css/no-invalid-properties": ["error", { allowUnknownVariables: true }],
        },
    },
];
