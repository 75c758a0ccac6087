"""Stands in for the name server that Designate's worker notifies and polls."""

from designate import dnsutils
from designate.context import DesignateContext
from designate.worker.tasks.zone import PollForZone

from fakes.controls import take_time


def served_serial(poll):
    take_time("zone_change")
    if poll.zone.action == "DELETE":
        return 0
    # The zone in the message may have an older serial than a transfer would bring.
    return poll.storage.get_zone(DesignateContext.get_admin_context(all_tenants=True), poll.zone.id).serial


def install():
    dnsutils.notify = lambda *args, **options: None
    PollForZone._get_serial = served_serial
