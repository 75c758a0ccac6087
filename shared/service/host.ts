// For code that runs in the engine's process: the service itself, and the store, in which chat keeps tables of its own.

export {
  FORMAT,
  type InboundEvent,
  messageSchema,
  type OutboundEvent,
  type Runtime,
  Table,
  untilWon,
} from '../engine/index.ts';
export { isAdHoc } from '../sdk/index.ts';
export { admit } from './backlog.ts';
export type { Backend } from './context.ts';
export { CALLER_ATTRIBUTE } from './events/envelope.ts';
export { identify } from './identify.ts';
export { inProcess } from './in-process.ts';
export { scopeSchema, withScope } from './rights.ts';
