import type { Provider } from './rules.ts';

// These kinds reach nothing outside their stack, and their schemas bound the work that they take.

const TEXT = 'length upper lower numeric special min_upper min_lower min_numeric min_special override_special';

export const BUILTIN: Provider = {
  everywhere: { plain: 'keepers triggers', rules: {} },
  lookupPlace: [],
  isInReach: () => true,
  kinds: {
    null_resource: {},
    null_data_source: {},
    terraform_data: { plain: 'input triggers_replace' },
    random_bytes: { plain: 'length' },
    random_id: { plain: 'byte_length prefix' },
    random_integer: { plain: 'min max seed' },
    random_password: { plain: TEXT },
    random_pet: { plain: 'length prefix separator' },
    random_shuffle: { plain: 'input result_count seed' },
    random_string: { plain: TEXT },
    random_uuid: {},
  },
};
