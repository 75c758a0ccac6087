import type { ObjectValue, Value } from '../../../language/values/value.ts';
import type { Path, TerraformType } from '../resource-types/type.ts';

/** What a `provider` block takes, and what it means to Pawl. */
export interface ProviderType extends Pick<TerraformType, 'schema' | 'advice'> {
  /** `config` is wholly known. `address` is such as `openstack` or `module.a.openstack.west["x"]`. */
  configure(config: ObjectValue, address: string, refuse: (path: Path, message: string) => void): ProviderSettings;
}

export interface ProviderSettings {
  /** The `cloud` of its resources. */
  cloud?: string;
  /** The arguments, such as `region`, that it gives to a resource of this type which leaves them out. */
  defaultsFor(type: TerraformType): Record<string, Value>;
  /** Environment variables that the command needs to log in. They may hold passwords, and are never stored. */
  env?: Record<string, string>;
}
