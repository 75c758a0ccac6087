// The functions that change a value's type or its mark.

import { cachePer } from '../../base/index.ts';
import { LanguageError } from '../errors.ts';
import { bool, unknown } from '../values/make.ts';
import { marked, unmarked } from '../values/marks.ts';
import { ANY, BOOL, listOf, mapOf, NUMBER, STRING, setOf, type Type } from '../values/types.ts';
import type { Value } from '../values/value.ts';
import type { Builtin } from './builtin.ts';
import { anyValue, convertedAt } from './operands.ts';

const ofOneValue = (returns: Type, apply: (value: Value) => Value): Builtin => ({
  parameters: [anyValue('value')],
  returns,
  call: ([value]) => apply(value as Value),
});

function conversion(type: Type): Builtin {
  const converted = (value: Value): Value => convertedAt([value], 0, type);
  // Kept, as `tolist(set)[count.index]` is evaluated once for every item.
  return ofOneValue(type, 'element' in type ? cachePer(converted) : converted);
}

function removed(instead: string): Builtin {
  return {
    parameters: [],
    rest: anyValue('vals'),
    returns: ANY,
    call() {
      throw new LanguageError(`It was removed in Terraform 0.15. Write ${instead}`);
    },
  };
}

export const CONVERSION_FUNCTIONS: Record<string, Builtin> = {
  // No value is marked as ephemeral.
  ephemeralasnull: ofOneValue(ANY, (value) => value),
  issensitive: ofOneValue(BOOL, ({ kind, sensitive = false }) =>
    kind === 'unknown' && !sensitive ? unknown(BOOL) : bool(sensitive),
  ),
  list: removed('tolist([a, b])'),
  map: removed('tomap({ key = value })'),
  // What an unknown value becomes may bear a mark of its own, so the call stays in its residual.
  nonsensitive: ofOneValue(ANY, (value) => (value.kind === 'unknown' ? unknown(value.type) : unmarked(value))),
  sensitive: ofOneValue(ANY, (value) => marked(value)),
  tobool: conversion(BOOL),
  tolist: conversion(listOf(ANY)),
  tomap: conversion(mapOf(ANY)),
  tonumber: conversion(NUMBER),
  toset: conversion(setOf(ANY)),
  tostring: conversion(STRING),
};
