import type { Kind } from '../../../sdk/index.ts';
import { randomBytes, randomId, randomUuid } from './bytes.ts';
import { randomInteger, randomShuffle } from './choices.ts';
import { randomPet } from './pet.ts';
import { randomPassword, randomString } from './texts.ts';

export const RANDOM: Kind[] = [
  randomBytes,
  randomId,
  randomInteger,
  randomPassword,
  randomPet,
  randomShuffle,
  randomString,
  randomUuid,
];
