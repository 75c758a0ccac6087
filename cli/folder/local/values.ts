import { type Input, ProviderError } from '../../../shared/base/index.ts';
import type { ValueFor } from '../../../shared/config/terraform/compile/local-work.ts';
import { fromJson } from '../../../shared/language/values/json.ts';
import { marked } from '../../../shared/language/values/marks.ts';
import type { Value } from '../../../shared/language/values/value.ts';
import type { LocalInstance, LocalValue, WantedValue } from '../../../shared/service/index.ts';
import { Fetched } from '../../fetched.ts';
import type { Session } from '../../session.ts';

/** What is filled in for the references in provisioners and local files. Read them in the work that `settle` runs. */
export class LocalValues extends Fetched<WantedValue, LocalValue> {
  constructor({ service }: Session, stack: string, revision?: number) {
    super((wanted) => service.localValues(stack, wanted, revision));
  }

  /** `own` stands in for the resource. */
  inputOf(input: Input, own?: LocalInstance): LocalValue {
    return this.#read({ input, of: own && { logicalId: own.logicalId, token: own.token } });
  }

  /** A field of the spec that was last sent. */
  fieldOf({ logicalId, token }: LocalInstance, field: string): LocalValue {
    return this.#read({ field, of: { logicalId, token } });
  }

  #read(wanted: WantedValue): LocalValue {
    const answer = this.get(wanted) ?? {};
    if (answer.error) throw new ProviderError(answer.error.code, answer.error.message);
    return answer;
  }
}

export function asValue({ value, isSensitive = false }: LocalValue): Value | undefined {
  return value === undefined ? undefined : marked(fromJson(value), isSensitive);
}

/** With `own`, every output is that instance's. */
export function valueIn(values: LocalValues, own?: LocalInstance): ValueFor {
  return (input) => asValue(values.inputOf(input, own));
}
