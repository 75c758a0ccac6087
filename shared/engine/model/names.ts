// A resource's name is a manifest's, such as `data[logs]`, or an address of Terraform's, such as
// `module.net["eu west"].openstack_networking_subnet_v2.main[0]`, whose keys may hold any text.

const KEYS = /\[(?:"(?:[^"\\]|\\.)*"|[^\]"[]*)\]/gs;
const STEPS = new RegExp(`[^.[]+(?:${KEYS.source})?`, 'gs');

/** A manifest's name has a dot only in its key. */
export function isAddress(name: string): boolean {
  return /^[^[]*\./.test(name);
}

/** Whether it is one instance of a block with `count` or `for_each`. A module's key does not make it one. */
export function hasKey(name: string): boolean {
  return name.endsWith(']');
}

/** The name less its last key. */
export function blockOf(name: string): string {
  return name.replace(KEYS, (key, at: number) => (at + key.length === name.length ? '' : key));
}

export function withoutKeys(name: string): string {
  return name.replace(KEYS, '');
}

/** An address cut at its dots, each part with its key. */
export function stepsOf(address: string): string[] {
  return address.match(STEPS) ?? [];
}

/** The names of its modules and of the resource itself, each with its key. The type is left out. */
export function ownWordsOf(address: string): string[] {
  const steps = stepsOf(address);
  const isModuleName = (at: number): boolean => at % 2 === 1 && steps[at - 1] === 'module';
  return steps.filter((_, at) => isModuleName(at) || at === steps.length - 1);
}

/** The address and each start of it, with no keys. Its modules are among them. */
export function prefixesOf(address: string): string[] {
  const steps = withoutKeys(address).split('.');
  return steps.map((_, last) => steps.slice(0, last + 1).join('.'));
}

/** Tells whether a resource is in one of these blocks or modules, whatever the keys. */
export function within(blocks: string[] = []): (name: string) => boolean {
  const all = new Set(blocks.map(withoutKeys));
  return (name) => all.size > 0 && prefixesOf(name).some((it) => all.has(it));
}

/** What advice calls things. */
interface Words {
  source: string;
  importing(id: string): string;
  movedFrom(former: string): string;
}

const MANIFEST: Words = {
  source: 'manifest',
  importing: (id) => `"import: ${id}"`,
  movedFrom: (former) => `"moved_from: ${former}"`,
};

const TERRAFORM: Words = {
  source: 'configuration',
  importing: (id) => `an import block with the id "${id}"`,
  // A moved block takes only addresses.
  movedFrom: (former) =>
    isAddress(former) ? `a moved block from ${former}` : `an import block, after "pawl forget" for ${former}`,
};

/** The words of the language that a resource's name is from. */
export function wordsFor(name: string): Words {
  return isAddress(name) ? TERRAFORM : MANIFEST;
}
