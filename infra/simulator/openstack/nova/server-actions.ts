import * as z from 'zod';
import { empty, json } from '../../core/http.ts';
import type { Action } from '../actions.ts';
import { fault, validate } from '../errors.ts';
import { touch } from '../neutron/collection.ts';
import { findGroup } from '../neutron/ports.ts';
import type { Port } from '../neutron/state.ts';
import { type Context, requireAdmin } from '../service.ts';
import { flavorByRef } from './boot-order.ts';
import { deleteServer } from './lifecycle.ts';
import { rebuild } from './rebuild.ts';
import { shelvingActions } from './shelving.ts';
import {
  attemptTask,
  beginTask,
  checkQuota,
  requireIdle,
  requireUnlocked,
  type Server,
  setState,
  type VmState,
} from './state.ts';
import { portsOf } from './views.ts';

const rebootSchema = z.strictObject({ type: z.string().regex(/^(hard|soft)$/i) });
const resizeSchema = z.object({ flavorRef: z.union([z.string(), z.number()]) });
const resetSchema = z.strictObject({ state: z.enum(['active', 'error']) });
const groupSchema = z.object({ name: z.string() });

function power(verb: string, from: VmState[], task: string, to: VmState): Action<Server> {
  return (context, server) => {
    const { cloud } = context;
    requireIdle(context, server, verb, from);
    attemptTask(cloud, server, task, 'server_power', () => setState(cloud, server, to));
  };
}

const rescue = power('rescue', ['active', 'stopped', 'error'], 'rescuing', 'rescued');
const softReboot = power('reboot', ['active'], 'rebooting', 'active');
const hardReboot = power('reboot', ['active', 'stopped', 'paused', 'suspended', 'error'], 'rebooting_hard', 'active');

function resize(context: Context, server: Server, argument: unknown): undefined {
  const { cloud } = context;
  const { flavorRef } = validate(argument, resizeSchema);
  requireIdle(context, server, 'resize', ['active', 'stopped']);
  const flavor = flavorByRef(context, flavorRef);
  if (flavor === server.flavor) throw fault(400, 'When resizing, instances must change flavor!');
  checkQuota(cloud, { instances: 0, cores: flavor.vcpus - server.flavor.vcpus, ram: flavor.ram - server.flavor.ram });
  // A resize that finds no host leaves the server as it was, with no error.
  attemptTask(cloud, server, 'resize_prep', 'server_resize', () => {
    server.beforeResize = { flavor: server.flavor, vmState: server.vmState };
    server.flavor = flavor;
    setState(cloud, server, 'resized');
  });
}

function endResize(context: Context, server: Server, verb: 'confirmResize' | 'revertResize'): void {
  const { cloud } = context;
  requireIdle(context, server, verb, ['resized']);
  const before = server.beforeResize;
  if (!before) throw fault(400, 'Instance has not been resized.');
  const revert = verb === 'revertResize';
  server.beforeResize = null;
  // A confirm sets no task state, so the server looks untouched until it is done.
  beginTask(cloud, server, revert ? 'resize_reverting' : null, 'server_confirm', () => {
    if (server.vmState !== 'resized') return;
    if (revert) server.flavor = before.flavor;
    setState(cloud, server, before.vmState);
  });
}

function changeGroup(adding: boolean): Action<Server> {
  return (context, server, argument) => {
    const { name } = validate(argument, groupSchema);
    const id = findGroup(context, name)?.id;
    if (!id) throw fault(404, `Security group ${name} is not found for project ${context.projectId}`);
    const ports = portsOf(context.cloud, server);
    const has = (port: Port): boolean => port.security_groups.includes(id);
    if (!adding && !ports.some(has))
      throw fault(404, `Security group ${name} not associated with the instance ${server.id}`);
    // Nova goes through the ports one by one, and stops at the first that Neutron refuses.
    for (const port of ports) {
      if (adding && has(port))
        throw fault(400, `Invalid input for security_groups. Reason: Duplicate items in the list: '${id}'.`);
      port.security_groups = adding
        ? [...port.security_groups, id]
        : port.security_groups.filter((other) => other !== id);
      touch(context.cloud, port);
    }
  };
}

export const serverActions: Record<string, Action<Server>> = {
  'os-start': power('start', ['stopped'], 'powering-on', 'active'),
  'os-stop': power('stop', ['active', 'error'], 'powering-off', 'stopped'),
  pause: power('pause', ['active'], 'pausing', 'paused'),
  unpause: power('unpause', ['paused'], 'unpausing', 'active'),
  suspend: power('suspend', ['active'], 'suspending', 'suspended'),
  resume: power('resume', ['suspended'], 'resuming', 'active'),
  rescue: (context, server, argument) => {
    rescue(context, server, argument);
    return json(200, { adminPass: context.cloud.world.hex(12) });
  },
  unrescue: power('unrescue', ['rescued'], 'unrescuing', 'active'),
  restore: power('restore', ['soft-delete'], 'restoring', 'active'),
  ...shelvingActions,
  'os-resetState': (context, server, argument) => {
    requireAdmin(context, 'os_compute_api:os-admin-actions:reset_state');
    setState(context.cloud, server, validate(argument, resetSchema).state);
  },
  reboot: (context, server, argument) =>
    (/hard/i.test(validate(argument, rebootSchema).type) ? hardReboot : softReboot)(context, server, argument),
  resize,
  confirmResize: (context, server) => {
    endResize(context, server, 'confirmResize');
    return empty(204);
  },
  revertResize: (context, server) => {
    endResize(context, server, 'revertResize');
  },
  rebuild,
  forceDelete: (context, server) => {
    requireUnlocked(context, server);
    deleteServer(context.cloud, server);
  },
  changePassword: (context, server) => {
    requireIdle(context, server, 'changePassword', ['active']);
  },
  addSecurityGroup: changeGroup(true),
  removeSecurityGroup: changeGroup(false),
  lock: (_, server) => {
    server.locked = true;
  },
  unlock: (_, server) => {
    server.locked = false;
  },
};
