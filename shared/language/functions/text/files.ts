import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { getOrAdd } from '../../../base/index.ts';
import { ArgumentError, LanguageError } from '../../errors.ts';
import { isPoisoned } from '../../values/inspect.ts';
import { bool, set, string, unknown } from '../../values/make.ts';
import { marked } from '../../values/marks.ts';
import { BOOL, STRING, setOf, type Type } from '../../values/types.ts';
import type { Value } from '../../values/value.ts';
import type { Builtin, CallContext, Files, Parameter } from '../builtin.ts';
import { HASHES } from './crypto.ts';
import { textOf, textToText } from './define.ts';

const DISK_STEPS = 20;

/** A path that is unknown must not be left for later, when no file is at hand. */
export const PATH: Parameter = { name: 'path', type: STRING, takesUnknown: 'whole', takesSensitive: true };

export const FILE_FUNCTIONS: Record<string, Builtin> = {
  ...Object.fromEntries(
    HASHES.map(([name, algorithm, encoding]) => [
      `file${name}`,
      ofPath(STRING, (path, context) => string(Buffer.from(filesOf(context).hash(path, algorithm)).toString(encoding))),
    ]),
  ),
  file: ofPath(STRING, readText),
  filebase64: ofPath(STRING, (path, context) => {
    const bytes = filesOf(context).read(path);
    context.budget.allocate(Math.ceil((bytes.length * 4) / 3));
    return string(Buffer.from(bytes).toString('base64'));
  }),
  fileexists: ofPath(BOOL, (path, context) => bool(filesOf(context).exists(path))),
  fileset: {
    parameters: [PATH, { ...PATH, name: 'pattern' }],
    returns: setOf(STRING),
    call: (args, context) =>
      withPaths(args, setOf(STRING), ([folder = '', pattern = '']) => {
        const paths = filesOf(context).match(folder, pattern);
        context.budget.step(DISK_STEPS + paths.length);
        return set(STRING, paths.map(string));
      }),
  },
  abspath: ofPath(STRING, (path, context) => string(filesOf(context).absolute(path))),
  pathexpand: ofPath(STRING, (path, context) => {
    if (!path.startsWith('~')) return string(path);
    if (/^~[^/\\]/.test(path)) throw new ArgumentError(0, "Only ~/ is expanded, and no other user's home");
    return string(cleaned(`${filesOf(context).home}/${path.slice(1)}`));
  }),
  basename: textToText(['path'], ([path]) => (path ? posix.basename(path) || '/' : '.')),
  dirname: textToText(['path'], ([path]) => cleaned(path.slice(0, path.lastIndexOf('/') + 1))),
};

const cleaned = (path: string): string => posix.normalize(path).replace(/(?<=.)\/$/s, '');

/** Every caller gets the same value, so a file that many resources use is paid for once. */
const texts = new WeakMap<Uint8Array, Value>();

/** Line ends and a byte-order mark are kept. */
export function readText(path: string, context: CallContext): Value {
  const bytes = filesOf(context).read(path);
  return getOrAdd(texts, bytes, () => {
    context.budget.allocate(bytes.length);
    if (isUtf8(bytes)) return string(Buffer.from(bytes).toString());
    throw new ArgumentError(0, `The file ${JSON.stringify(path)} is not UTF-8. To take it as it is, use filebase64`);
  });
}

/** Runs `use` on paths that are known. If one is sensitive, so is the result, and no error shows it. */
export function withPaths(args: Value[], returns: Type, use: (paths: string[]) => Value): Value {
  if (args.some(isPoisoned)) return unknown(returns);
  if (args.some(({ kind }) => kind === 'unknown')) {
    const message = 'This path waits for a resource, and files are read before any resource is made';
    throw new LanguageError(message, undefined, 'unsupported');
  }
  const isSensitive = args.some(({ sensitive }) => sensitive);
  try {
    return marked(use(args.map(textOf)), isSensitive);
  } catch (error) {
    if (!isSensitive || !(error instanceof LanguageError) || error.code === 'unsupported') throw error;
    const message = 'The file cannot be read or used. Its path is sensitive, so the cause is not shown';
    throw new LanguageError(message, undefined, error.code);
  }
}

function ofPath(returns: Type, use: (path: string, context: CallContext) => Value): Builtin {
  return {
    parameters: [PATH],
    returns,
    call: (args, context) =>
      withPaths(args, returns, ([path = '']) => {
        context.budget.step(DISK_STEPS);
        context.budget.allocate(path.length);
        return use(path, context);
      }),
  };
}

function filesOf({ files }: CallContext): Files {
  if (files) return files;
  throw new LanguageError('An event cannot read files. Pass the content in a variable', undefined, 'unsupported');
}
