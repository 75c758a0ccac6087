"""Stands in for the amphorae's reports, in each pool whose monitor is named lab-health."""

import functools
import logging
import threading
import time

from octavia.db import api as database
from sqlalchemy import text

MEMBERS = text("""
    SELECT member.id, member.pool_id, member.operating_status, EXISTS (
        SELECT 1 FROM neutron.ipallocations address
        JOIN neutron.ports port ON port.id = address.port_id
        JOIN nova.instances server ON BINARY server.uuid = BINARY port.device_id
        WHERE BINARY address.ip_address = BINARY member.ip_address
            AND server.deleted = 0 AND server.vm_state = 'active' AND server.task_state IS NULL
            AND NOT EXISTS (
                SELECT 1 FROM nova.instance_metadata item
                WHERE item.instance_uuid = server.uuid AND item.deleted = 0
                    AND item.key = 'lab_health' AND item.value = 'failing'))
    FROM member JOIN health_monitor monitor ON monitor.pool_id = member.pool_id
    WHERE monitor.name = 'lab-health' AND member.provisioning_status = 'ACTIVE' AND member.enabled
""")


def report(connection):
    def set_status(table, row, status):
        change = f"UPDATE {table} SET operating_status = :status WHERE id = :row AND operating_status != :status"
        connection.execute(text(change), {"row": row, "status": status})

    pools = {}
    for member, pool, known, is_up in connection.execute(MEMBERS).all():
        status = "ONLINE" if is_up else "ERROR"
        if status != known:
            set_status("member", member, status)
        pools.setdefault(pool, set()).add(status)
    for pool, statuses in pools.items():
        set_status("pool", pool, "DEGRADED" if len(statuses) > 1 else statuses.pop())


def keep_reporting():
    while True:
        time.sleep(1)
        try:
            with database.get_engine().begin() as connection:
                report(connection)
        except Exception:
            logging.getLogger(__name__).exception("Could not report health")


@functools.cache
def start():
    threading.Thread(target=keep_reporting, daemon=True).start()
