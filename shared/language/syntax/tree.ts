import type { Expression, Step } from './ast.ts';
import { SYNTAX_LIMITS, tooDeep } from './limits.ts';

/** In the order written. */
export function childrenOf(node: Expression): Expression[] {
  switch (node.type) {
    case 'null':
    case 'bool':
    case 'number':
    case 'string':
    case 'variable':
      return [];
    case 'template':
      return node.parts;
    case 'join':
    case 'attribute':
      return [node.of];
    case 'index':
      return [node.of, node.key];
    case 'splat':
      return [node.of, ...keysIn(node.steps)];
    case 'call':
      return node.args;
    case 'unary':
      return [node.operand];
    case 'binary':
      return [node.left, node.right];
    case 'conditional':
      return [node.condition, node.ifTrue, node.ifFalse];
    case 'tuple':
      return node.items;
    case 'object':
      return node.entries.flatMap(({ key, value }) => [key, value]);
    case 'for':
      return [node.collection, node.key, node.value, node.condition].filter((child) => child !== undefined);
  }
}

export function keysIn(steps: Step[], keys: Expression[] = []): Expression[] {
  for (const step of steps) {
    if (step.type === 'index') keys.push(step.key);
    if (step.type === 'splat') keysIn(step.steps, keys);
  }
  return keys;
}

/** The parser reads a chain in a loop, but whatever walks the tree recurses into it. */
export function checkDepth(node: Expression, depth = 1): Expression {
  const below = depth + (node.type === 'splat' ? lengthOf(node.steps) : 0);
  if (below > SYNTAX_LIMITS.nesting) throw tooDeep(node.range);
  for (const child of childrenOf(node)) checkDepth(child, below + 1);
  return node;
}

function lengthOf(steps: Step[]): number {
  return steps.reduce((sum, step) => sum + 1 + (step.type === 'splat' ? lengthOf(step.steps) : 0), 0);
}
