"""A Cinder backup store that keeps a volume's metadata and none of its data."""

import io

from cinder import objects
from cinder.backup import driver
from cinder.volume import volume_utils

from fakes.controls import LAB_HOME, take_time


def metadata_file(backup):
    return LAB_HOME / "state" / "cinder" / f"backup-{backup.id}.json"


class BackupDriver(driver.BackupDriver):
    def backup(self, backup, volume_file, backup_metadata=False):
        take_time("backup_create")
        metadata_file(backup).write_text(self.get_metadata(backup.volume_id))

    def restore(self, backup, volume_id, volume_file, volume_is_new):
        take_time("backup_restore")
        self.put_metadata(volume_id, metadata_file(backup).read_text())

    def delete_backup(self, backup):
        take_time("backup_delete")
        metadata_file(backup).unlink(missing_ok=True)


def install():
    """The volumes have no devices to attach."""
    objects.register_all()
    from cinder.backup import manager  # It cannot be imported before the objects are registered.

    volume_utils.brick_get_connector_properties = lambda *args, **options: {}
    manager.BackupManager._attach_device = lambda *args, **options: {"device": {"path": io.BytesIO()}}
    manager.BackupManager._detach_device = lambda *args, **options: None
