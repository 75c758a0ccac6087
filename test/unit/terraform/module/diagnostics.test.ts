import { describe, expect, it } from 'vitest';
import { Diagnostics } from '../../../../shared/config/terraform/diagnostics.ts';
import { LanguageError } from '../../../../shared/language/errors.ts';

const line = (name, number) => ({
  source: { name, text: 'x\n'.repeat(300) },
  start: 2 * number - 2,
  end: 2 * number - 1,
});
const failing =
  (...args) =>
  () => {
    throw new LanguageError(...args);
  };

describe('diagnostics', () => {
  it('are told in the order of files and lines, once however many instances repeat them', () => {
    const diagnostics = new Diagnostics();
    diagnostics.throwIfAny();
    for (const key of ['a', 'b']) {
      diagnostics.attempt(failing(`No ${key}`, line('b.tf', 1)));
      diagnostics.error(line('a.tf', 10), `x.y["${key}"] needs a name`);
      diagnostics.error(line('a.tf', 10), `x.y["${key}"] needs a size`);
      diagnostics.error(line('a.tf', 9), 'Bell \u0007');
      diagnostics.warn(line('a.tf', 1), 'Mind');
    }
    expect([diagnostics.count, diagnostics.warnings.length]).toEqual([8, 1]);
    expect(() => diagnostics.throwIfAny()).toThrow(
      /^a.tf:9:1: Bell \\u0007\na.tf:10:1: x.y\["a"\] needs a name\na.tf:10:1: x.y\["a"\] needs a size\nb.tf:1:1: No a$/,
    );
  });

  it('end the run at a limit, or after 200', () => {
    const diagnostics = new Diagnostics();
    for (let number = 1; number < 200; number++) diagnostics.error(line('a.tf', number), 'Wrong');
    expect(() => diagnostics.attempt(failing('Huge', undefined, 'too_large'))).toThrow(/Wrong\nHuge$/);
    expect(() => diagnostics.error(line('a.tf', 200), 'Wrong')).toThrow(/Stopped after 200 mistakes$/);
  });

  it('let a bug through', () => {
    expect(() => new Diagnostics().attempt(() => null.x)).toThrow(TypeError);
  });
});
