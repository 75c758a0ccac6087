import { ANY, mapOf, STRING } from '../../../../language/values/types.ts';
import { argument } from '../arguments.ts';
import type { Provider } from '../declaration.ts';
import { watched } from './common.ts';

export const NULL_PROVIDER: Provider = {
  managed: { resource: { kind: 'builtin.null_resource', attributes: watched('triggers') } },
  data: {
    data_source: {
      kind: 'builtin.null_data_source',
      lookup: 'one',
      gives: 'random',
      attributes: { outputs: { type: mapOf(STRING) } },
      plain: 'random has_computed_default',
    },
  },
  others: { managed: [], data: [] },
};

export const TERRAFORM: Provider = {
  managed: {
    data: {
      kind: 'builtin.terraform_data',
      attributes: {
        input: { type: ANY },
        triggers_replace: { type: ANY },
        // What is stored is JSON, which has lost the value's type.
        output: {
          type: ANY,
          value: (config, output, isIgnored) => (isIgnored('input') ? output('output') : argument(config, 'input')),
        },
      },
      // Each is sent as it is, empty or not.
      adjust(spec, config) {
        for (const name of ['input', 'triggers_replace']) spec.set(name, argument(config, name));
      },
    },
  },
  data: {},
  others: { managed: [], data: [] },
};
