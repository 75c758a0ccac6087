import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { Document, isNode, LineCounter, parseAllDocuments, visit } from 'yaml';
import {
  cleanText,
  decodeText,
  type Host,
  isObject,
  type Json,
  type JsonObject,
  ProviderError,
} from '../../base/index.ts';
import { redacted, typoInPlain, type YamlSyntaxError } from '../../base/syntax/yaml.ts';

interface ConfigFile {
  /** A path, or the variable that held the text. */
  source: string;
  /** Every scalar is text, as it was typed. */
  content: JsonObject;
  /** Throws if the entry has curly quotes or the like. Other tools accept those, so unused entries may keep them. */
  checkEntry(section: string, name: string): void;
}

const LARGEST_FILE = 2 ** 20;
const NAMED_BY = {
  clouds: 'OS_CLIENT_CONFIG_FILE',
  secure: 'OS_CLIENT_SECURE_FILE',
  'clouds-public': 'PAWL_CLOUDS_PUBLIC_FILE',
} as const;

/** The first file of that name in the official client's search path, unless the environment names one. */
export async function findConfigFile(host: Host, name: keyof typeof NAMED_BY): Promise<ConfigFile | undefined> {
  const { env } = host;
  if (name === 'clouds' && env.PAWL_CLOUDS_YAML)
    return parseConfig('PAWL_CLOUDS_YAML', cleanText(env.PAWL_CLOUDS_YAML));
  const named = env[NAMED_BY[name]];
  if (named) return parseConfig(named, await readNamedFile(host, named, NAMED_BY[name]));
  if (host.transport || env.PAWL_CLOUDS_YAML) return undefined;
  for (const folder of searchPath(env)) {
    for (const file of ['yaml', 'yml', 'json'].map((ending) => join(folder, `${name}.${ending}`))) {
      const bytes = await readFile(file).catch(() => undefined);
      if (bytes) return parseConfig(file, textOf(file, bytes));
    }
  }
  return undefined;
}

export function mapOf(value: Json | undefined): JsonObject {
  return isObject(value) ? value : {};
}

export function merge(base: JsonObject, over: JsonObject): JsonObject {
  const merged = Object.entries(over).map(([key, value]) => {
    const under = Object.hasOwn(base, key) ? base[key] : undefined;
    return [key, isObject(under) && isObject(value) ? merge(under, value) : (value ?? under)];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

export async function readNamedFile({ env }: Host, file: string, setting: string): Promise<string> {
  const home = env.HOME ?? env.USERPROFILE;
  const path = home && /^~[/\\]/.test(file) ? join(home, file.slice(2)) : file;
  const bytes = await readFile(path).catch(({ code }: NodeJS.ErrnoException) => {
    const why = { ENOENT: 'does not exist', EISDIR: 'is a folder' }[code ?? ''] ?? `cannot be read (${code})`;
    // What is not a file's name may be its secret content, pasted in the wrong place.
    const what = file.length > 300 || /[\n{]/.test(file) ? 'a file that' : `${file}, which`;
    throw new ProviderError('credentials', `${setting} names ${what} ${why}`);
  });
  return textOf(file, bytes);
}

function textOf(file: string, bytes: Uint8Array): string {
  return decodeText(bytes, (what) => new ProviderError('credentials', `${file} ${what}`));
}

function searchPath(env: Host['env']): string[] {
  const home = env.SNAP_REAL_HOME ?? env.HOME ?? env.USERPROFILE;
  const under = (base: string | undefined, ...rest: string[]): string[] => (base ? [join(base, ...rest)] : []);
  const native: Record<string, [string[], string[]]> = {
    darwin: [under(home, 'Library/Application Support/openstack'), ['/Library/Application Support/openstack']],
    win32: [under(env.LOCALAPPDATA, 'OpenStack/openstack'), under(env.ProgramData, 'OpenStack/openstack')],
  };
  const [user, site] = native[process.platform] ?? [
    under(env.XDG_CONFIG_HOME, 'openstack'),
    under(env.XDG_CONFIG_DIRS?.split(':')[0] || '/etc/xdg', 'openstack'),
  ];
  return [resolve(), ...user, ...under(home, '.config/openstack'), ...site, '/etc/openstack'];
}

const QUOTE_IT = 'Put quotes around a value that starts with a symbol, or holds ": "';
/** What copying from a web page leaves behind. Some of it would parse, as other keys than it seems. */
const PASTED: [RegExp, string][] = [
  [/^ *(?:[\w-]+:)?\u00a0(?=[ \u00a0]*[^\s#])/m, 'this is a no-break space. Type a plain one'],
  [/^`(?=``)/m, 'this is a Markdown fence. Remove the lines that start with ```'],
];

/** The parser's own messages quote the text, which may be a password, so only the place and the kind are told. */
export function parseConfig(source: string, text: string): ConfigFile {
  if (text.length > LARGEST_FILE) throw new ProviderError('too_large', `${source} is over 1 MB`);
  const lineCounter = new LineCounter();
  const wrong = (offset: number, what: string): ProviderError => {
    const { line, col } = lineCounter.linePos(offset);
    return new ProviderError('credentials', `${source}:${line}:${col}: ${what}`);
  };
  const documents = parseAllDocuments(text, {
    schema: 'failsafe',
    customTags: ['null'],
    merge: true,
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: 'error',
    lineCounter,
  });
  for (const [pattern, what] of PASTED) {
    const found = pattern.exec(text);
    if (found) throw wrong(found.index + found[0].length - 1, what);
  }
  const tagged = documents
    .flatMap(({ warnings }) => warnings)
    .filter(({ code, pos }) => code.startsWith('TAG') && !text.startsWith('!!', pos[0]));
  const [error] = [...documents.flatMap(({ errors }) => errors), ...tagged];
  if (error) {
    const { offset, message } = redacted(error, text);
    throw wrong(offset, `this is not valid YAML. ${message}`);
  }
  const [first, second] = documents.filter(({ contents }) => contents && contents.range[1] > contents.range[0]);
  if (second) throw wrong(second.range[0], 'a second YAML document starts here. Put all entries in one');
  const document: Document = first ?? new Document();
  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document)) throw wrong(alias.range?.[0] ?? 0, `this alias has no anchor. ${QUOTE_IT}`);
    },
  });
  let content: unknown;
  try {
    content = JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: 1000 }) ?? {}));
  } catch {
    throw new ProviderError(
      'credentials',
      `${source} has aliases that loop, expand too far, or merge what is not a map`,
    );
  }
  if (!isObject(content))
    throw new ProviderError('credentials', `${source} must be a map, such as "clouds:" with entries`);
  const checkEntry = (section: string, name: string): void => {
    const [typo] = typosUnder(document.getIn([section, name], true), document, text);
    if (typo) throw wrong(typo.offset, typo.message);
  };
  return { source, content, checkEntry };
}

function typosUnder(node: unknown, document: Document, text: string): YamlSyntaxError[] {
  const typos: YamlSyntaxError[] = [];
  visit(isNode(node) ? node : null, {
    Alias(_, alias) {
      typos.push(...typosUnder(alias.resolve(document), document, text));
    },
    Scalar(_, { type, range }) {
      const typo = type === 'PLAIN' && range && typoInPlain(text.slice(range[0], range[1]), range[0]);
      if (typo) typos.push(typo);
    },
  });
  return typos;
}
