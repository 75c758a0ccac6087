import { expect, onTestFinished, test } from 'vitest';
import { folderRig } from '../support/folder-rig.ts';
import { webServer } from '../support/image-files.ts';

const image = (name: string, source: string) =>
  `resource "openstack_images_image_v2" "${name}" {
    name = "${name}"
    container_format = "bare"
    disk_format = "raw"
    ${source}
  }
  output "${name}" { value = openstack_images_image_v2.${name}.size_bytes }
  `;

async function mirror(elsewhere = '') {
  const asked: string[] = [];
  const { origin, close } = await webServer(({ url = '' }, response) => {
    asked.push(url);
    if (url === '/disk') response.writeHead(200, { 'content-length': 4 }).end('disk');
    else response.writeHead(302, { location: `${elsewhere}/disk` }).end();
  });
  onTestFinished(close);
  return { origin, asked };
}

test("a folder's images come from where it says, with no setting", async () => {
  const { origin } = await mirror();
  const { must, planned } = await folderRig({
    'disks/a.img': 'seven b',
    'main.tf': image('far', `image_source_url = "${origin}/latest"`) + image('near', 'local_file_path = "disks/a.img"'),
  });
  expect((await must('apply')).outputs).toEqual({ far: 4, near: 7 });
  expect(await planned()).toEqual([]);
});

test('a redirect to plain HTTP on another host is not followed', async () => {
  const inner = await mirror();
  const { origin } = await mirror(inner.origin);
  const { inFolder } = await folderRig({ 'main.tf': image('far', `image_source_url = "${origin}/latest"`) });
  const { status, stdout } = await inFolder('apply');
  expect([status, stdout, inner.asked]).toEqual([1, expect.stringContaining('PAWL_IMAGE_HOSTS'), []]);
});

test("the operator's list holds for a folder too, and the folder's event may read nothing", async () => {
  const { origin, asked } = await mirror();
  const { root, start, inFolder, pawl, file } = await folderRig({
    'main.tf': image('far', `image_source_url = "${origin}/disk"`),
  });
  const listed = await start(['apply', '-f', root], { env: { PAWL_IMAGE_HOSTS: 'images.example.com' } }).done;
  const published = await pawl('publish', file((await inFolder('compile')).stdout));
  for (const { status, stdout, stderr } of [listed, published])
    expect([status > 0, stdout + stderr]).toEqual([true, expect.stringContaining('PAWL_IMAGE_HOSTS does not list')]);
  expect(asked).toEqual([]);
});

test("a folder's saved plan reads its images too, as long as the folder is unchanged", async () => {
  const { origin } = await mirror();
  const images = image('far', `image_source_url = "${origin}/disk"`) + image('near', 'local_file_path = "a.img"');
  const { must, pawl, write, folder } = await folderRig({ 'a.img': 'seven b', 'main.tf': images });
  const path = `${folder}/tfplan`;
  await must('plan', '--out', path);
  write({ 'main.tf': images.replace('a.img', 'b.img') });
  expect((await pawl('apply', path, '--json')).json.error.code).toBe('plan_mismatch');
  write({ 'main.tf': images });
  expect((await pawl('apply', path, '--json')).json.outputs).toEqual({ far: 4, near: 7 });
});
