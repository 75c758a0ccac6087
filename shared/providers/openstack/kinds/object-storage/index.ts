import { container } from './container.ts';
import { storedObject } from './object.ts';

export const OBJECT_STORAGE = [container, storedObject];
