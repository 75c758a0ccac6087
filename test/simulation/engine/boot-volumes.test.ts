import { expect, it } from 'vitest';
import { IMAGE } from '../chaos/fragments.ts';
import { addNextImage, NEXT_IMAGE } from '../chaos/rolling.ts';
import { allowing, box, compiled, disk, ref, sealed, startKeyed } from './compiled.ts';

it.each(['boot_index', 'source_type'])('a server follows its boot volume, though %s is sensitive', async (field) => {
  const { pawl, simulator, servers } = startKeyed();
  addNextImage(simulator);
  const root = { source_type: 'volume', uuid: ref('root'), boot_index: 0 };
  const booted = box({ image_name: undefined, block_device: [{ ...root, [field]: sealed(root[field]) }] });
  const stack = (image_id: string) => allowing(compiled([disk('root', { image_id }), booted]));
  await pawl.apply(stack(IMAGE));
  const { phase, resources } = await pawl.apply(stack(NEXT_IMAGE));
  expect(phase).toBe('ready');
  expect(servers().map(({ disks }) => disks[0].volumeId)).toEqual([resources.root.id]);
});
