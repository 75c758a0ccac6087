import { bool } from '../../../../language/values/make.ts';
import { listOf, STRING } from '../../../../language/values/types.ts';
import type { ObjectValue, Value } from '../../../../language/values/value.ts';
import { argument, either } from '../arguments.ts';
import type { Declaration, Provider } from '../declaration.ts';
import { numbers, watched } from './common.ts';

/** `gives` are outputs that are always text. */
const random = (name: string, gives: string, more: Partial<Declaration> = {}): Declaration => ({
  kind: `builtin.random_${name}`,
  gives,
  plain: gives,
  ...more,
  attributes: { ...watched('keepers'), ...more.attributes },
});

/** `number` is the older name of `numeric`. */
const numeric = (config: ObjectValue): Value =>
  either(either(argument(config, 'numeric'), argument(config, 'number')), bool(true));

const TEXT: Partial<Declaration> = {
  aliases: { number: 'numeric' },
  attributes: { number: { value: numeric }, numeric: { value: numeric } },
  defaults: { upper: true, lower: true, special: true, min_upper: 0, min_lower: 0, min_numeric: 0, min_special: 0 },
  adjust(_, config, refuse) {
    const [old, today] = [argument(config, 'number'), argument(config, 'numeric')];
    if (old.kind === 'bool' && today.kind === 'bool' && old.value !== today.value)
      refuse(['number'], 'number is the older name of numeric, and the two differ');
  },
};

export const RANDOM: Provider = {
  managed: {
    bytes: random('bytes', 'base64 hex', { sensitive: 'base64 hex' }),
    id: random('id', 'b64_std b64_url dec hex'),
    integer: random('integer', '', { attributes: numbers('result') }),
    password: random('password', 'result bcrypt_hash', { ...TEXT, sensitive: 'result bcrypt_hash' }),
    pet: random('pet', '', { defaults: { length: 2, separator: '-' } }),
    shuffle: random('shuffle', '', { attributes: { result: { type: listOf(STRING) } }, keepsEmpty: 'result_count' }),
    string: random('string', 'result', TEXT),
    uuid: random('uuid', 'result'),
  },
  data: {},
  others: { managed: ['uuid4', 'uuid7'], data: [] },
};
