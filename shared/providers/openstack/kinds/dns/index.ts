import { dnsRecordset } from './recordset.ts';
import { dnsZone } from './zone.ts';

export const DNS = [dnsZone, dnsRecordset];
