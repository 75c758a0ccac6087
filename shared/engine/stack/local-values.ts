import { holdsSealed, type Input, isSecret, type Json, type JsonObject } from '../../base/index.ts';
import type { Runtime } from '../model/ports.ts';
import type { Instance, ResourceRecord } from '../model/records.ts';
import { secretValue } from '../resource/conceal.ts';
import { isHidden, outputAt, sourcesFor } from '../resource/evaluate.ts';
import { Keyring } from '../resource/keyring.ts';
import { longTextOf } from '../resource/long-texts.ts';
import { plainFields } from '../resource/spec.ts';
import { resources } from '../runtime/tables.ts';

/** With `stored`, only the parts that are sealed there are sensitive. */
type Opened = { value: Json; isSensitive: boolean; stored?: Json };

/** What a command fills in for the references in its provisioners and local files. */
export class LocalValues {
  readonly #runtime: Runtime;
  readonly #stack: string;
  readonly #keyring: Keyring;
  readonly #instances: Map<string, Instance | undefined>;

  /** With `revision`, what another request has asked for since is left out. */
  static async read(runtime: Runtime, stack: string, revision?: number): Promise<LocalValues> {
    const all = await resources(runtime, stack).all();
    const records = all.filter(({ desired }) => desired.revision === (revision ?? desired.revision));
    return new LocalValues(runtime, stack, records);
  }

  private constructor(runtime: Runtime, stack: string, records: ResourceRecord[]) {
    this.#runtime = runtime;
    this.#stack = stack;
    this.#keyring = new Keyring(runtime, stack);
    // Of two records with one name, the one that is wanted comes last.
    const ordered = records.toSorted(
      (a, b) => Number(a.desired.action === 'apply') - Number(b.desired.action === 'apply'),
    );
    this.#instances = new Map(ordered.map(({ desired, current }) => [desired.name, current]));
  }

  instanceOf(name: string): Instance | undefined {
    return this.#instances.get(name);
  }

  /** Undefined if the resource is not there, or the output is hidden. `own` stands in for the resource. */
  valueOf(input: Input, own?: Instance): Opened | undefined {
    if (isSecret(input)) return { value: secretValue(this.#runtime, input.secret), isSensitive: true };
    const instance = own ?? this.instanceOf(input.resource);
    const sources = sourcesFor(this.#runtime, this.#stack, { logicalId: '', time: 0 }, () => instance?.outputs);
    return instance && !isHidden(sources, input) ? this.#opened(outputAt(sources, input) ?? null) : undefined;
  }

  /** A field of the spec that was last sent. Undefined if it holds a secret. */
  fieldOf(instance: Instance, field: string): Opened | undefined {
    const opened = this.#opened(instance.applied[field] ?? null);
    const text = longTextOf(instance, field, this.#keyring);
    if (text !== undefined) return { ...opened, value: text };
    const fields: JsonObject = { field: opened.value };
    return 'field' in plainFields(fields) ? opened : undefined;
  }

  #opened(stored: Json): Opened {
    return { value: this.#keyring.open(stored), isSensitive: holdsSealed(stored), stored };
  }
}
