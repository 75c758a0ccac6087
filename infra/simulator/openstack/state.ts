import type { World } from '../core/world.ts';
import { CinderState } from './cinder/state.ts';
import { DesignateState } from './designate/state.ts';
import { GlanceState } from './glance/state.ts';
import type { HeatStack } from './heat.ts';
import { KeystoneState } from './keystone/state.ts';
import { MagnumState } from './magnum/state.ts';
import { NeutronState } from './neutron/state.ts';
import { NovaState } from './nova/state.ts';
import { OctaviaState } from './octavia/state.ts';
import { SwiftState } from './swift/state.ts';

/** Everything that the simulated OpenStack holds. Tests may read and change it. */
export class OpenStack {
  readonly world: World;
  /** By service name, to play an older cloud: `{ nova: 60 }` stops at 2.60. */
  maxMicroversion: Record<string, number> = {};
  /** The limits that are set for single projects, under keys such as `nova PROJECT_ID`. */
  quotas = new Map<string, Record<string, number>>();
  keystone = new KeystoneState();
  cinder = new CinderState();
  nova = new NovaState();
  glance = new GlanceState();
  neutron = new NeutronState();
  octavia = new OctaviaState();
  magnum = new MagnumState();
  designate = new DesignateState();
  swift = new SwiftState();
  heat = { stacks: new Map<string, HeatStack>() };

  constructor(world: World) {
    this.world = world;
  }
}
