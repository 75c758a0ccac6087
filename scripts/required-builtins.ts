import { createRequire, isBuiltin } from 'node:module';
import { relative } from 'node:path';
import type { Plugin } from 'esbuild';
import { digest } from '../shared/base/ids.ts';

const require = createRequire(import.meta.url);
const NAMESPACE = 'builtin';

/**
 * Turns each `import` of one of Node's modules into a `require`. To import one, Node reads all of its exports, and so
 * loads what it would otherwise put off, such as its whole HTTP client for `WebSocket` in `node:http`. An import is
 * also loaded with its chunk, while a `require` waits until the module that needs it runs.
 */
export const requiredBuiltins: Plugin = {
  name: 'required-builtins',
  setup({ onResolve, onLoad, initialOptions }) {
    onResolve({ filter: /^node:/ }, ({ path, kind, importer }) => {
      if (kind !== 'import-statement' || !isBuiltin(path)) return undefined;
      // Each importer gets its own, as one that is shared would become a chunk.
      const suffix = `?${digest(relative(initialOptions.absWorkingDir ?? '', importer))}`;
      return { path, namespace: NAMESPACE, suffix, sideEffects: false };
    });
    onLoad({ filter: /^/, namespace: NAMESPACE }, ({ path }) => ({ contents: standInFor(path), loader: 'js' }));
  },
};

/** Marked as pure, so that the bundler drops each export that is not imported. */
function standInFor(path: string): string {
  const exports = Object.keys(require(path)).map(
    (name) => `const $${name} = /* @__PURE__ */ (() => builtin.${name})(); export { $${name} as ${name} };`,
  );
  return [`const builtin = require('${path}');`, 'export default builtin;', ...exports].join('\n');
}
