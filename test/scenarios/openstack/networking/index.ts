import type { Scenarios } from '../stage.ts';
import { addresses } from './addresses.ts';
import { blockers } from './blockers.ts';
import { cascades } from './cascades.ts';
import { extensions } from './extensions.ts';
import { lifecycles } from './lifecycles.ts';
import { lookups } from './lookups.ts';
import { qos } from './qos.ts';
import { sharing } from './sharing.ts';
import { subnetPools } from './subnet-pools.ts';
import { trunks } from './trunks.ts';
import { users } from './users.ts';

export function networking(scenarios: Scenarios) {
  lifecycles(scenarios);
  sharing(scenarios);
  addresses(scenarios);
  users(scenarios);
  blockers(scenarios);
  cascades(scenarios);
  lookups(scenarios);
  extensions(scenarios);
  subnetPools(scenarios);
  trunks(scenarios);
  qos(scenarios);
}
