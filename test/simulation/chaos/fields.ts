type Fields = Record<string, unknown>;

const isMap = (value: unknown): value is Fields => typeof value === 'object' && value !== null && !Array.isArray(value);
const isLiteral = (value: unknown) => typeof value !== 'object' && !String(value).includes('${');
const camelCase = (name: string) => name.replace(/_(\w)/g, (_, letter) => letter.toUpperCase());

/**
 * The fields of a spec that the cloud's own record contradicts, found with none of Pawl's code. It sees the plain
 * values and maps that the cloud keeps under the spec's name for them.
 */
export function contradicted(spec: Fields, held: Fields): string[] {
  return Object.entries(spec).flatMap(([name, wanted]) => {
    const actual = held[name] ?? held[camelCase(name)];
    if (actual === undefined) return [];
    if (isMap(wanted) && isMap(actual) && /^(metadata|labels)$/.test(name)) {
      const same = Object.entries(wanted).every(([key, value]) => !isLiteral(value) || actual[key] === value);
      return same ? [] : [`${name} is ${JSON.stringify(actual)}`];
    }
    if (!isLiteral(wanted) || !isLiteral(actual)) return [];
    // Some kinds keep their mark after the user's text, and Google turns a name into its address.
    const text = name === 'user_data' ? atob(String(actual)) : String(actual).replace(/\s*\[pawl[^\]]*\]$/, '');
    const same = text === String(wanted) || text.endsWith(`/${wanted}`);
    return same ? [] : [`${name} is ${JSON.stringify(actual)}, not ${JSON.stringify(wanted)}`];
  });
}
