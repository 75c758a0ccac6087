import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { publicTypes } from './public-types.ts';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

const scratch = mkdtempSync(join(tmpdir(), 'pawl-types-'));
try {
  const options = ['--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--noCheck', '--rootDir', '.'];
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, ...options, '--outDir', scratch], { cwd: ROOT, stdio: 'inherit' });
  rmSync(join(ROOT, 'dist/types'), { recursive: true, force: true });
  for (const [path, text] of publicTypes(scratch, 'client/index.d.ts')) {
    const file = join(ROOT, 'dist/types', path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
