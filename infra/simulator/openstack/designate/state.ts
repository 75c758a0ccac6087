export interface Entry {
  id: string;
  project_id: string;
  name: string;
  type: string;
  description: string | null;
  ttl: number | null;
  status: 'PENDING' | 'ACTIVE' | 'ERROR';
  action: 'CREATE' | 'UPDATE' | 'DELETE' | 'NONE';
  version: number;
  createdAt: number;
}

export interface Zone extends Entry {
  email: string;
  masters: string[];
  attributes: Record<string, string>;
}

export interface Recordset extends Entry {
  zone_id: string;
  zone_name: string;
  records: string[];
  /** For the SOA and NS record sets that come with a zone: that zone. */
  partOf?: string;
}

export class DesignateState {
  zones = new Map<string, Zone>();
  recordsets = new Map<string, Recordset>();
}
