import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

export default [
  { ignores: ['build/', 'dist/', 'web/dist/'] },
  js.configs.recommended,
  { files: ['**/*.js', '**/*.mjs'], languageOptions: { globals: globals.node } },
  { files: ['tests/browser/**'], languageOptions: { globals: globals.browser } },
  ...typescript.configs.strict.map((config) => ({ ...config, files: ['web/**/*.{ts,tsx}'] })),
];
