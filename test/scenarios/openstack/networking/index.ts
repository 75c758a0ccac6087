import type { Scenarios } from '../stage.ts';
import { addresses } from './addresses.ts';
import { extensions } from './extensions.ts';
import { lifecycles } from './lifecycles.ts';
import { sharing } from './sharing.ts';
import { users } from './users.ts';

export function networking(scenarios: Scenarios) {
  lifecycles(scenarios);
  sharing(scenarios);
  addresses(scenarios);
  users(scenarios);
  extensions(scenarios);
}
