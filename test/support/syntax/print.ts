import type { Expression, Step } from '../../../shared/language/syntax/ast.ts';

/** What would start a sequence, or combine with the letter of an escape. */
const MISREAD = /[$%](?=\{)|(?<=\\[a-z])\p{M}/gu;
const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Writes a tree as HCL that leaves nothing to precedence, `~` or indents, so that it shows how a text was read. */
export function print(node: Expression): string {
  switch (node.type) {
    case 'null':
      return 'null';
    case 'bool':
      return String(node.value);
    case 'number':
      return node.text;
    case 'string':
      return JSON.stringify(node.value).replace(MISREAD, escaped);
    case 'template':
      return `join("", [${node.parts.map(print).join(', ')}])`;
    case 'join':
      return `join("", ${print(node.of)})`;
    case 'variable':
      return node.name;
    case 'attribute':
    case 'index':
      return `${print(node.of)}${printSteps([node])}`;
    case 'splat':
      return `(${print(node.of)}[*]${printSteps(node.steps)})`;
    case 'call':
      return `${node.name}(${node.args.map(print).join(', ')}${node.expands ? '...' : ''})`;
    case 'unary':
      return `(${node.operator}${print(node.operand)})`;
    case 'binary':
      return `(${print(node.left)} ${node.operator} ${print(node.right)})`;
    case 'conditional':
      return `(${print(node.condition)} ? ${print(node.ifTrue)} : ${print(node.ifFalse)})`;
    case 'tuple':
      return `[${node.items.map(print).join(', ')}]`;
    case 'object':
      return `{${node.entries.map(({ key, value }) => `${key.type === 'string' ? print(key) : `(${print(key)})`} = ${print(value)}`).join(', ')}}`;
    case 'for': {
      const head = `for ${node.keyName ? `${node.keyName}, ` : ''}${node.valueName} in ${print(node.collection)} :`;
      const tail = `${print(node.value)}${node.groups ? ' ...' : ''}${node.condition ? ` if ${print(node.condition)}` : ''}`;
      return node.key ? `{${head} ${print(node.key)} => ${tail}}` : `[${head} ${tail}]`;
    }
  }
}

/** A splat that other steps follow can only be written in the old form. */
export function printSteps(steps: Step[], isOld = false): string {
  return steps
    .map((step, index) => {
      if (step.type === 'attribute') return `.${step.name}`;
      if (step.type === 'index') return isOld ? `.${print(step.key)} ` : `[${print(step.key)}]`;
      return index < steps.length - 1 ? `.*${printSteps(step.steps, true)}` : `[*]${printSteps(step.steps)}`;
    })
    .join('');
}
