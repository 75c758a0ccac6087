import type { LocalTask, LocalValues } from '../../../infra/hosting.ts';
import type { ValueFor } from '../../../shared/config/terraform/compile/local-work.ts';
import { fromJson } from '../../../shared/language/values/json.ts';
import { marked } from '../../../shared/language/values/marks.ts';
import { fromOpened } from '../../../shared/language/values/sealed.ts';
import type { Value } from '../../../shared/language/values/value.ts';

export function asValue(opened: ReturnType<LocalValues['valueOf']>): Value | undefined {
  if (opened?.stored !== undefined) return fromOpened(opened.value, opened.stored);
  return opened && marked(fromJson(opened.value), opened.isSensitive);
}

/** With `own`, every output is that instance's. */
export function valueIn(values: LocalValues, own?: LocalTask['instance']): ValueFor {
  return (input) => asValue(values.valueOf(input, own));
}
